"""Pipelines that were pickled before 0.3.0 look for their steps here."""

from pcabench.steps.estimators import *  # noqa: F403
