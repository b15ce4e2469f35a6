"""This module imports optional dependencies, each of which only one feature needs."""

from importlib import import_module
from typing import Any

from reviewrec.errors import SettingsError


def require(module: str, extra: str) -> Any:
    """Import an optional dependency, or raise ``SettingsError`` with the extra that installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        library = module.partition(".")[0]
        raise SettingsError(
            f"This needs {library}. Install it with: pip install 'reviewrec[{extra}]'"
        ) from error
