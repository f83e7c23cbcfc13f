"""Picks the build of a vectorised extension that suits this CPU."""

import os
from importlib import import_module
from types import ModuleType

from piscan._cpu import levels
from piscan.errors import UsageError


def level() -> str:
    """The fastest level available, unless PISCAN_SIMD names another."""
    available = levels()
    chosen = os.environ.get("PISCAN_SIMD") or available[-1]
    if chosen not in available:
        raise UsageError(f"PISCAN_SIMD is {chosen!r}, but this CPU runs {', '.join(available)}")
    return chosen


def load(name: str) -> ModuleType:
    """Import an extension that setup.py lists as VECTORISED."""
    chosen = level()
    return import_module(name if chosen == "baseline" else f"{name}_{chosen}")
