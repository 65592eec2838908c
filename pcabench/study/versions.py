"""The versions that a result depends on."""

import platform

import numpy
import pandas
import scipy
import sklearn

from pcabench.version import __version__


def versions() -> dict[str, str]:
    return {
        "pcabench": __version__,
        "python": platform.python_version(),
        "numpy": numpy.__version__,
        "scikit-learn": sklearn.__version__,
        "scipy": scipy.__version__,
        "pandas": pandas.__version__,
    }
