"""A model spec describes a model in an experiment: a built-in one, or the user's own class."""

from __future__ import annotations

import copy
import inspect
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from reviewrec.api.model import Model
from reviewrec.api.models import model_class
from reviewrec.data.history import Rule
from reviewrec.errors import SettingsError
from reviewrec.evaluation import own_classes

Models = str | Iterable[Any] | Mapping[str, Any]
"""Models are given as comma-separated names, a list of names and objects, or a dict that labels them."""


@dataclass(frozen=True)
class ModelSpec:
    """A spec is a labelled model. It is never fitted itself: each run gets a copy.

    Attributes:
        source: The text that the model was built from, if it was given by name.
        arguments: What the constructor was given, if the class is no ``Model`` and was called here.
    """

    label: str
    model: Any
    source: str | None = None
    arguments: dict[str, Any] | None = None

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
        """Return every setting. An object that is no ``Model`` has its public numbers and strings."""
        if isinstance(self.model, Model):
            return self.model.settings.model_dump(mode="json")
        attributes = getattr(self.model, "__dict__", {}).items()
        public = {k: v for k, v in attributes if isinstance(v, int | float | str) and not k.startswith("_")}
        return public | own_classes.as_json(self.arguments or {})

    def has(self, setting: str) -> bool:
        """Tell whether the model has this setting, or its constructor this argument."""
        return setting in _setting_names(type(self.model))

    def changed(self, **settings: Any) -> ModelSpec:
        """Return a copy with other settings, which are appended to its label."""
        suffix = format_settings(settings)
        if isinstance(self.model, Model):
            model, arguments = _rebuilt(self.model, **settings), None
        else:
            before = self.arguments if self.arguments is not None else own_classes.arguments_of(self.model)
            model, arguments = own_classes.construct(type(self.model), settings, before)
        return ModelSpec(self.label + suffix, model, self.source and self.source + suffix, arguments)

    def clone(self, rule: Rule, seed: int) -> Any:
        """Clone the model, unfitted. The run's seed is added to the model's own."""
        if isinstance(self.model, Model):
            return _rebuilt(self.model, history=rule, seed=(self.model.settings.seed + seed) % 2**32)
        if self.arguments is not None:  # made afresh, as the constructor may use the seed itself
            own = self.arguments.get("seed") or 0
            if self.has("seed") and isinstance(own, int):
                return self.changed(seed=own + seed).model
        model = copy.deepcopy(self.model) if self.arguments is None else self.changed().model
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


def without_label(text: str) -> tuple[str, str]:
    """Split ``LABEL=MODEL`` in two. The label is empty if the text has none."""
    labelled = re.fullmatch(r"([^:=/]+)=(.*)", text)
    return (labelled[1].strip(), labelled[2].strip()) if labelled else ("", text)


def label_of(name: str, specs: list[ModelSpec], others: Iterable[str] = ()) -> str:
    """Find a model's label, given that or the text that it was built from. ``others`` are more labels."""
    labels = list(dict.fromkeys([*(spec.label for spec in specs), *others]))
    if name in labels:
        return name
    if built_from := [spec.label for spec in specs if spec.source == name]:
        return built_from[0]
    raise SettingsError(f"There is no model {name} in this experiment. Choose from: {', '.join(labels)}.")


def build_specs(
    models: list[tuple[str | None, Any]], shared: Mapping[str, Any], defaults: Mapping[str, Any]
) -> list[ModelSpec]:
    """Build and check the models.

    Those given by name take whichever ``shared`` settings they have, and a ``Model`` also the ``defaults``.
    """
    objects = [model for _, model in models]
    specs = []
    for label, model in models:
        spec = _from_name(model, shared, defaults) if isinstance(model, str) else _from_object(model, objects)
        specs.append(spec if label is None or label is model else replace(spec, label=label))
    for label, count in Counter(spec.label for spec in specs).items():
        if count > 1:
            raise SettingsError(
                f"Two models are called {label}. Leave one out, or label them, as LABEL=MODEL or in a dict."
            )
    if any(spec.label == "bias" and not isinstance(spec.model, model_class("bias")) for spec in specs):
        raise SettingsError("The label bias is the baseline's. Give your model another name.")
    return specs


def _from_name(text: str, shared: Mapping[str, Any], defaults: Mapping[str, Any]) -> ModelSpec:
    """Build a model from any ``LABEL=``, then ``NAME`` or ``FILE.py:CLASS``, then any ``:KEY=VALUE``."""
    label, source = without_label(text)
    cls, parts = _class_of(source)
    if not all("=" in part for part in parts):
        raise SettingsError(f"In {text}, each setting must be KEY=VALUE, as in mahr:head=dot.")
    typed = {key.replace("-", "_"): value for key, _, value in (part.partition("=") for part in parts)}
    names = _setting_names(_checked(cls))
    settings = {key: value for key, value in shared.items() if key in names} | typed
    if issubclass(cls, Model):
        taken = {key: value for key, value in defaults.items() if key in {*names, "device"}}
        model, arguments = cls(**taken | settings), None
    else:
        model, arguments = own_classes.construct(cls, settings)
    return ModelSpec(label or ":".join([_own_name(model), *parts]), model, source, arguments)


def _class_of(source: str) -> tuple[type, list[str]]:
    """Find the class that a text starts with, and return it with the settings that follow."""
    place, *parts = source.split(":")
    if parts and "=" not in parts[0]:
        return own_classes.load_class(place, parts[0]), parts[1:]
    if place.endswith(".py"):
        raise SettingsError(f"Name the class in {place} too, as {place}:CLASS.")
    return model_class(place), parts


def settings_listing(source: str) -> list[dict[str, Any]]:
    """List the settings of a built-in model or of ``FILE.py:CLASS``, with their defaults."""
    cls = _class_of(source)[0]
    if issubclass(cls, Model):
        return cls.Settings.listing()
    parameters = own_classes.parameters_of(cls).items()
    defaults = {
        name: "(required)" if each.default is each.empty else each.default for name, each in parameters
    }
    return [{"setting": name, "default": value} for name, value in own_classes.as_json(defaults).items()]


def _own_name(model: Any) -> str:
    """Return a model's ``name``, or its class's where it has none or only inherits a built-in model's."""
    if type(model).__module__.startswith("reviewrec."):
        return model.name
    owners = [model, *(each for each in type(model).__mro__ if not each.__module__.startswith("reviewrec."))]
    has_own = any("name" in getattr(each, "__dict__", {}) for each in owners)
    return str(model.name) if has_own else type(model).__name__


def _from_object(model: Any, others: list[Any]) -> ModelSpec:
    arguments = None
    if inspect.isclass(_checked(model)):
        model, arguments = (model(), None) if issubclass(model, Model) else own_classes.construct(model, {})
    return ModelSpec(_label(model, others), model, None, arguments)


def _setting_names(cls: type) -> Iterable[str]:
    return cls.Settings.model_fields if issubclass(cls, Model) else own_classes.parameters_of(cls)


def _checked(model: Any) -> Any:
    fits, *answers = (callable(getattr(model, method, None)) for method in ("fit", "predict", "recommend"))
    if not (fits and any(answers)):
        raise SettingsError(
            f"{getattr(model, '__name__', model)!r} is not a model. "
            "Give a name, or a class or an object with fit, and predict or recommend."
        )
    return model


def _label(model: Any, others: list[Any]) -> str:
    """Return a model's name, with the settings that tell it from its namesakes and from the defaults."""
    name = _own_name(model)
    named = [other.partition(":")[0] for other in others if isinstance(other, str)]
    alike = [other for other in others if other is type(model) or type(other) is type(model)]
    alone = len(alike) == 1 and name not in ["bias", *named]
    if alone or not isinstance(model, Model):
        return name
    changed = model.settings.model_dump(mode="json", exclude_defaults=True)
    implied = getattr(model.settings, "paper", {}) if changed.get("preset") == "paper" else {}
    return name + format_settings(
        {key: value for key, value in changed.items() if (key, value) not in implied.items()}
    )


def _rebuilt(model: Model[Any], **settings: Any) -> Model[Any]:
    return type(model)(device=model.device, **model.settings.model_dump(exclude_unset=True) | settings)
