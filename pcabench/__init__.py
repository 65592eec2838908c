"""Which scaling, how many components, and is the difference real?

The names in ``__all__`` are the public API. Every submodule is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from pcabench.messages import InputError
from pcabench.version import __version__

if TYPE_CHECKING:
    from pcabench.api import FittedModel, Result, load, load_model, run
    from pcabench.api.transformer import PCACV

__all__ = ["PCACV", "FittedModel", "InputError", "Result", "__version__"]
__all__ += ["load", "load_model", "run"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        # Loaded on first use, so that `pcabench --help` need not import pandas.
        if name not in __all__:
            raise AttributeError(f"module 'pcabench' has no attribute {name!r}")
        # Only PCACV imports scikit-learn.
        module = "pcabench.api.transformer" if name == "PCACV" else "pcabench.api"
        return getattr(import_module(module), name)

    def __dir__() -> list[str]:
        return __all__
