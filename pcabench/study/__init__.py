"""A Dataset and a SearchSpace in, a Record out. `run.py` tells the whole story."""
