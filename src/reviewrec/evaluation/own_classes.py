"""This module loads a user's own model class, and treats its constructor's arguments as settings."""

import inspect
import json
import runpy
import sys
import traceback
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from inspect import Parameter
from numbers import Real
from pathlib import Path
from typing import Any

from reviewrec.errors import SettingsError

_TYPES = {kind.__name__: kind for kind in (bool, int, float, str)}
_WORDS = {"true": True, "false": False, "none": None}


def load_class(source: str, name: str) -> type:
    """Find a class in a file or a module. A file may import the files beside it, as a script may."""
    try:
        if source.endswith(".py"):
            path = Path(source).expanduser().resolve(strict=True)
            if str(path.parent) not in sys.path:
                sys.path.append(str(path.parent))
            names = runpy.run_path(str(path))
        else:
            names = vars(import_module(source))
    except Exception as error:
        raise SettingsError(f"Cannot load {source}: {error}. Name a class as FILE.py:CLASS.") from error
    if not inspect.isclass(names.get(name)):
        raise SettingsError(f"{source} has no class {name}. Name a class as FILE.py:CLASS.")
    return names[name]


def parameters_of(cls: type) -> dict[str, Parameter]:
    """Return the constructor's parameters that can be given by name."""
    every = inspect.signature(cls).parameters.items()
    return {name: p for name, p in every if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}


def construct(
    cls: type, settings: Mapping[str, Any], before: Mapping[str, Any] | None = None
) -> tuple[Any, dict[str, Any]]:
    """Make an object, and return it with its arguments: the defaults, those ``before``, and the settings."""
    known = parameters_of(cls)
    arguments = {name: each.default for name, each in known.items() if each.default is not each.empty}
    arguments |= before or {}
    for name, value in settings.items():
        arguments[name] = _converted(value, known.get(name) or Parameter("other", Parameter.KEYWORD_ONLY))
    try:
        return cls(**arguments), arguments
    except Exception as error:
        takes = f"Its arguments are {', '.join(known)}" if known else "It has no named arguments"
        raise SettingsError(
            f"Cannot make a {cls.__name__}: {error}. {takes}. Set one as FILE.py:CLASS:KEY=VALUE."
        ) from error


def arguments_of(model: Any) -> dict[str, Any]:
    """Read an object's constructor arguments from its attributes of the same names, as scikit-learn does."""
    names = parameters_of(type(model))
    if missing := [name for name in names if not hasattr(model, name)]:
        raise SettingsError(
            f"Cannot make another {type(model).__name__}, as it does not keep its argument {missing[0]}. "
            f"Keep it as self.{missing[0]}, or pass the class."
        )
    return {name: getattr(model, name) for name in names}


def as_json(arguments: dict[str, Any]) -> dict[str, Any]:
    """Convert arguments to JSON values. Any other object is shown by the name of its type."""
    return json.loads(json.dumps(arguments, skipkeys=True, default=lambda value: type(value).__name__))


def place_of(error: Exception, cls: type) -> str:
    """Name the last line of a model's own file that an error passed through, if there is one."""
    file = getattr(getattr(getattr(cls, "fit", None), "__code__", None), "co_filename", None)
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    return f" at {Path(file).name}, line {lines[-1]}" if file and lines else ""


def _converted(value: Any, parameter: Parameter) -> Any:
    """Convert a value to the type of the parameter's annotation, or else of its default.

    A default is only a hint: ``penalty=1`` also takes a fraction, and ``gamma="auto"`` a number.
    """
    annotation, is_annotated = parameter.annotation, parameter.annotation is not parameter.empty
    kind = (
        _TYPES.get(getattr(annotation, "__name__", str(annotation)))
        if is_annotated
        else type(parameter.default)
    )
    read = _literal(value) if isinstance(value, str) else value
    is_number = isinstance(read, Real) and not isinstance(read, bool)
    if kind is str:
        return read if is_number and not is_annotated else value
    if read is None or kind not in (bool, int, float) or (kind is bool and isinstance(read, bool)):
        return read
    if is_number and kind is int and float(read).is_integer():
        return int(read)
    if is_number and (kind is float or (kind is int and not is_annotated)):
        return float(read)
    wanted = "true or false" if kind is bool else "a whole number" if is_number else "a number"
    raise SettingsError(f"Bad setting {parameter.name}={value!r}: it must be {wanted}.")


def _literal(text: str) -> Any:
    """Read a number, a truth value, ``none`` or JSON such as ``[64, 32]``. Anything else stays text."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    for read in (json.loads, float):  # JSON has no .5
        with suppress(ValueError):
            return read(text)
    return text
