"""What the trainers of enhancers share: pairs of images, the loop over steps, and its record."""
