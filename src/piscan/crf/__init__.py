"""Classify genes in a two-condition time course with a CRF and the LASSO."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from piscan.crf.estimator import LassoCRF, lasso_path

__all__ = ["LassoCRF", "lasso_path"]


def __getattr__(name: str) -> Any:
    # scikit-learn takes longer to import than `piscan crf predict` takes to run.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from piscan.crf import estimator

    return getattr(estimator, name)
