"""Find piRNAs in small-RNA sequencing reads."""

from importlib import import_module
from typing import TYPE_CHECKING

from piscan.errors import PiscanError

if TYPE_CHECKING:
    from piscan.api import classify, scan
    from piscan.transformer import PseKNC

__version__ = "0.2.0"
__all__ = ["PiscanError", "PseKNC", "classify", "scan"]

_HOMES = {"classify": "piscan.api", "scan": "piscan.api", "PseKNC": "piscan.transformer"}


def __getattr__(name: str) -> object:
    """Import on first use: the command line must not wait for scikit-learn."""
    if name not in _HOMES:
        raise AttributeError(f"module 'piscan' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
