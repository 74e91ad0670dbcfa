"""What is wrong with a dataset that has been read."""
