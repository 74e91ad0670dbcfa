"""One file for each image quality metric, and the Q-index."""
