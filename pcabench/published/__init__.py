"""The published experiments: their figures, and `pcabench reproduce`."""
