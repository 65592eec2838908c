"""Experiment and Dataset in, Record out. `run.py` tells the whole story."""
