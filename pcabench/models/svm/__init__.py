"""Support vector machines: the models, their solvers, and a fitted one as plain arrays."""
