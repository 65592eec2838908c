"""The oldest pickled pipelines look for `SampleScaler` and `snv` here."""

from pcabench.steps.estimators import *  # noqa: F403
