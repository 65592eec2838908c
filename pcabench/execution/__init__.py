"""Runs the fits: on threads or a Dask cluster, with an optional cache."""
