"""A model spec describes a model in an experiment: a built-in one, or the user's own class."""

from __future__ import annotations

import copy
import inspect
import runpy
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from reviewrec.api.model import Model
from reviewrec.api.models import model_class
from reviewrec.data.history import Rule
from reviewrec.errors import SettingsError

Models = str | Iterable[Any] | Mapping[str, Any]
"""Models are given as comma-separated names, a list of names and objects, or a dict that labels them."""


@dataclass(frozen=True)
class ModelSpec:
    """A spec is a labelled model. It is never fitted itself: each run gets a copy."""

    label: str
    model: Any

    @property
    def causal(self) -> bool:
        """Tell whether the model predicts without reading the target review. By default it does."""
        return bool(getattr(self.model, "causal", True))

    @property
    def built_in(self) -> bool:
        """Tell whether the model's class is one of reviewrec's own."""
        return type(self.model).__module__.startswith("reviewrec.")

    @property
    def settings(self) -> dict[str, Any]:
        """Return every setting, or the public numbers and strings of an object that is no ``Model``."""
        if isinstance(self.model, Model):
            return self.model.settings.model_dump(mode="json")
        attributes = getattr(self.model, "__dict__", {}).items()
        return {k: v for k, v in attributes if isinstance(v, int | float | str) and not k.startswith("_")}

    def has(self, setting: str) -> bool:
        """Tell whether the model is a ``Model`` with this setting."""
        return isinstance(self.model, Model) and setting in self.model.Settings.model_fields

    def changed(self, **settings: Any) -> ModelSpec:
        """Return a copy with other settings, which are appended to its label."""
        return ModelSpec(self.label + format_settings(settings), _rebuilt(self.model, **settings))

    def clone(self, rule: Rule, seed: int) -> Any:
        """Clone the model, unfitted. The run's seed is added to the model's own."""
        if isinstance(self.model, Model):
            return _rebuilt(self.model, history=rule, seed=(self.model.settings.seed + seed) % 2**32)
        model = copy.deepcopy(self.model)
        if isinstance(getattr(model, "seed", None), int):
            model.seed += seed
        return model


def format_settings(settings: Mapping[str, Any]) -> str:
    """Format settings as they follow a model's name: ``:head=dot:factors=20``."""
    return "".join(f":{key}={value}" for key, value in settings.items())


def listed(models: Models) -> list[tuple[str | None, Any]]:
    """List each model as a pair of its label, or ``None``, and the model."""
    if isinstance(models, Mapping):
        return [(str(label), model) for label, model in models.items()]
    if isinstance(models, str):
        models = [name.strip() for name in models.split(",") if name.strip()]
    each = models if isinstance(models, Iterable) else [models]
    return [(model if isinstance(model, str) else None, model) for model in each]


def build_specs(
    models: list[tuple[str | None, Any]], shared: Mapping[str, Any], device: str
) -> list[ModelSpec]:
    """Build and check the models. Those given by name take whichever ``shared`` settings they have."""
    made = [_checked(_from_name(m, shared, device) if isinstance(m, str) else m) for _, m in models]
    specs = [
        ModelSpec(label or _label(model, made), model) for (label, _), model in zip(models, made, strict=True)
    ]
    for label, count in Counter(spec.label for spec in specs).items():
        if count > 1:
            raise SettingsError(f"Two models are called {label}. Leave one out, or label them in a dict.")
    return specs


def _from_name(name: str, shared: Mapping[str, Any], device: str) -> Any:
    """Build a model from ``NAME``, ``FILE.py:CLASS`` or ``MODULE:CLASS``, then any ``:KEY=VALUE``."""
    source, *parts = name.split(":")
    cls = _load_class(source, parts.pop(0)) if parts and "=" not in parts[0] else model_class(source)
    if not all("=" in part for part in parts):
        raise SettingsError(f"In {name}, each setting must be KEY=VALUE, as in mahr:head=dot.")
    settings = {key.replace("-", "_"): value for key, _, value in (part.partition("=") for part in parts)}
    if issubclass(cls, Model):
        taken = {key: value for key, value in shared.items() if key in cls.Settings.model_fields}
        return cls(**{"device": device} | taken | settings)
    if settings:
        raise SettingsError(f"{cls.__name__} is no subclass of Model. Give it its settings in Python.")
    return cls


def _load_class(source: str, name: str) -> type:
    try:
        names = runpy.run_path(source) if source.endswith(".py") else vars(import_module(source))
    except Exception as error:
        raise SettingsError(f"Cannot load {source}: {error}. Name a class as FILE.py:CLASS.") from error
    if not inspect.isclass(names.get(name)):
        raise SettingsError(f"{source} has no class {name}. Name a class as FILE.py:CLASS.")
    return names[name]


def _checked(model: Any) -> Any:
    if not all(callable(getattr(model, method, None)) for method in ("fit", "predict")):
        raise SettingsError(f"{model!r} is not a model. Give a name, or an object with fit and predict.")
    try:
        return model() if inspect.isclass(model) else model
    except TypeError as error:
        raise SettingsError(f"Cannot make a {model.__name__}: {error}. Pass an object of it.") from error


def _label(model: Any, others: list[Any]) -> str:
    """Return a model's name, with the settings that tell it from its namesakes and from the defaults."""
    name = str(getattr(model, "name", type(model).__name__))
    alone = sum(type(other) is type(model) for other in others) == 1 and name != "bias"
    if alone or not isinstance(model, Model):
        return name
    changed = model.settings.model_dump(mode="json", exclude_defaults=True)
    implied = getattr(model.settings, "paper", {}) if changed.get("preset") == "paper" else {}
    return name + format_settings(
        {key: value for key, value in changed.items() if (key, value) not in implied.items()}
    )


def _rebuilt(model: Model[Any], **settings: Any) -> Model[Any]:
    return type(model)(device=model.device, **model.settings.model_dump(exclude_unset=True) | settings)
