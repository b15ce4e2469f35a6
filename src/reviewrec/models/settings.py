"""Declare each setting once, with its range and meaning, and refuse unknown ones."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from dataclasses import asdict
from types import NoneType
from typing import Any, ClassVar, Literal, NamedTuple, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from reviewrec.data.history import Rule
from reviewrec.errors import SettingsError


class Unused(NamedTuple):
    """These settings, with spaces between their names, have no effect for this reason."""

    names: str
    reason: str


class Settings(BaseModel):
    """Every model takes these settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    history: Rule | None = Field(
        None, description="The history rule. Unset: `past` if the reviews are dated."
    )
    validation_share: float = Field(
        0.1, gt=0, le=0.5, description="The share of ratings that `fit` holds out."
    )
    seed: int = Field(0, ge=0, lt=2**32, description="Seeds the split and the training.")

    @classmethod
    def parse(cls, given: dict[str, Any], model: str) -> Self:
        """Check the settings given for a model. Text such as ``"60"`` or ``"none"`` is converted."""
        optional = {
            name for name, field in cls.model_fields.items() if NoneType in get_args(field.annotation)
        }
        unset = {name: None for name in optional & given.keys() if str(given[name]).lower() == "none"}
        try:
            return cls.model_validate(given | unset)
        except ValidationError as error:
            raise SettingsError(" ".join(cls._explain(fault, model) for fault in error.errors())) from None

    def unused(self, rule: Rule) -> Iterator[Unused]:
        """Yield the settings that have no effect beside the others, or under this history rule."""
        yield from ()

    def warnings(self, rule: Rule) -> list[str]:
        """Word a warning for each setting that was changed from its preset's value, and has no effect."""
        start = self.model_validate(self.model_dump(include={"preset"}))
        reasons = {name: each.reason for each in self.unused(rule) for name in each.names.split()}
        return [
            f"The setting {name}={value} has no effect, as {reasons[name]}."
            for name, value in self
            if name in reasons and (name == "preset" or value != getattr(start, name))
        ]

    @classmethod
    def listing(cls) -> list[dict[str, Any]]:
        """List each setting with its default, any ``paper`` preset's value, and its meaning."""
        presets = {"default": cls.model_validate({})} | (
            {"paper": cls.model_validate({"preset": "paper"})} if "preset" in cls.model_fields else {}
        )
        return [
            {
                "setting": name,
                **{key: getattr(each, name) for key, each in presets.items()},
                "meaning": field.description,
            }
            for name, field in cls.model_fields.items()
        ]

    @classmethod
    def with_default(cls, name: str, value: Any) -> Any:
        """Copy a setting with another default, for a subclass. Its range and meaning stay."""
        field = cls.model_fields[name]
        limits = {key: limit for rule in field.metadata for key, limit in asdict(rule).items()}
        return Field(value, description=field.description, **limits)

    @classmethod
    def _explain(cls, fault: Any, model: str) -> str:
        if not fault["loc"]:
            return f"{fault['msg'].removeprefix('Value error, ')}."
        name = str(fault["loc"][0])
        if fault["type"] != "extra_forbidden":
            return f"Bad setting {name}={fault['input']!r}: {fault['msg'].removeprefix('Value error, ')}."
        close = difflib.get_close_matches(name, cls.model_fields, n=1)
        remedy = (
            f"Did you mean {close[0]!r}?" if close else f"Its settings are: {', '.join(cls.model_fields)}."
        )
        return f"The model {model} has no setting {name!r}. {remedy}"


class PresetSettings(Settings):
    """These settings add the ``paper`` preset, for a model that one of the papers ran."""

    paper: ClassVar[dict[str, Any]] = {}
    """The values that the ``paper`` preset changes."""

    preset: Literal["default", "paper"] = Field(
        "default", description="`paper` starts from the published model. Other settings still apply."
    )

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        return cls.paper | given if given.get("preset") == "paper" else given

    def unused(self, rule: Rule) -> Iterator[Unused]:
        if self.preset == "paper" and not self.paper:
            yield Unused("preset", "neither paper ran this model")


class NeuralSettings(PresetSettings):
    """Every network that the training loop fits takes these settings."""

    epochs: int = Field(30, ge=1, description="The most passes over the training reviews.")
    patience: int | None = Field(
        3, ge=1, description="Stop after this many epochs without a better one. `none`: run them all."
    )
    least_epochs: int = Field(0, ge=0, description="Early stopping keeps no earlier epoch than this one.")
    batch_size: int = Field(2048, ge=1, description="Reviews in a training step; fewer on small data.")
    learning_rate: float = Field(4e-3, gt=0, description="Adam's step size.")
    weight_decay: float = Field(0.0, ge=0, description="Decoupled weight decay.")
    averaging: float = Field(
        0.3, ge=0, le=1, description="The weights that are kept average about this share of the latest steps."
    )

    def unused(self, rule: Rule) -> Iterator[Unused]:
        yield from super().unused(rule)
        if self.patience is None:
            yield Unused("least_epochs", "validation decides nothing without patience")
