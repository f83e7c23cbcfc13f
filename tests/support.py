"""Helpers that test modules share."""

import os
from pathlib import Path

import pytest

SHARED_DATA = Path(os.environ.get("PISCAN_DATA", Path(__file__).parents[2] / "shared" / "data"))


def require(available, reason):
    """Skip for want of data or a program, except in CI, where that is a failure."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
