"""What the chosen components mean, and which rows do not fit them."""
