"""An experiment filters the reviews, and trains and scores models on the same folds for each seed."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from reviewrec.api.model import Model
from reviewrec.api.models import Bias, model_class
from reviewrec.checks import MOST_COUNTED, check_number
from reviewrec.data.fingerprint import fingerprint
from reviewrec.data.history import default_rule
from reviewrec.data.reviews import Reviews
from reviewrec.data.splits import RULE_OF_SPLIT, SPLIT_OF_RULE, SplitKind
from reviewrec.errors import DataError, ReviewrecError, SettingsError
from reviewrec.evaluation.comparison import Comparison
from reviewrec.evaluation.filters import filter_by_active_days, k_core
from reviewrec.evaluation.folds import Fold, Part, Parts, fold_of, given_parts, split_parts
from reviewrec.evaluation.model_specs import Models, ModelSpec, build_specs, label_of, listed
from reviewrec.evaluation.own_classes import place_of
from reviewrec.evaluation.protocol import ExperimentDesign, choose_design
from reviewrec.evaluation.runs import Run, RunStore, run
from reviewrec.io.reading import read_reviews
from reviewrec.models import DEFAULT_MODEL, PREDICTORS
from reviewrec.training.holdout import metrics
from reviewrec.training.progress import Progress

MIN_RATINGS = 20

log = logging.getLogger("reviewrec")


class Experiment:
    """An experiment holds the options that ``evaluate``, ``tune``, ``ablate`` and ``sweep`` share.

    Args:
        reviews: Anything that ``read_reviews`` takes. With ``validation`` or ``test``, the training part.
        validation, test: Your own parts, in place of a split and of filters.
            They are read by the history rule ``past`` if each user's held-out reviews follow their training
            reviews, and else by ``others``. Without ``validation``, a ninth of the training part serves.
        protocol: That paper's models and presets, and its design: for ``mahr`` a random split of the 5-core,
            and for ``drr`` a replayed split by time with ``min_days=5``. Other options win.
        split: ``time`` or ``random``, at 80/10/10, or ``last``, which tests on each user's last review and
            validates on the one before. By default ``time``, if the reviews are dated.
        replay: Let each prediction read the held-out reviews of earlier days. The weights stay frozen.
        core: Keep the largest part in which every user and item has this many ratings.
        min_days: Drop users and items with reviews on fewer days, in one pass. Both filters count over the
            whole table, as the papers do, so they favour users and items that go on to be active.
        seeds: How many times to train each model. A random split is drawn anew each time.
        seed: The first seed. A run's seed is added to the model's own.
        split_seed: Draw the split once, with this seed, so that ``seeds`` vary only the training.
        settings: For the models that are given by name: each takes the ones that it has.
        device: Where the networks that are given by name run.
        resume: A folder that keeps each finished run, and is looked in before a model is trained. A run is
            reused for the same data, design, seed, settings and version, so empty the folder after editing
            this library or a file of word vectors. Failures and your own classes always run again.
        progress: Report each run on standard error.
    """

    def __init__(
        self,
        reviews: Any,
        *,
        validation: Any = None,
        test: Any = None,
        protocol: str | None = None,
        split: SplitKind | None = None,
        replay: bool | None = None,
        core: int | None = None,
        min_days: int | None = None,
        seeds: int = 1,
        seed: int = 0,
        split_seed: int | None = None,
        settings: Mapping[str, Any] | None = None,
        device: str = "cpu",
        resume: str | PathLike[str] | None = None,
        progress: bool = False,
    ) -> None:
        check_number("seeds", seeds, 1, MOST_COUNTED)
        check_number("seed", seed, 0, MOST_COUNTED)
        if split_seed is not None:
            check_number("split_seed", split_seed, 0, MOST_COUNTED)
        self.seeds, self.split_seed = range(seed, seed + seeds), split_seed
        self.settings, self.device = dict(settings or {}), device
        self.progress = Progress(shown=progress)
        whole, self._given = read_reviews(reviews), None
        if validation is None and test is None:
            design = choose_design(protocol, split=split, replay=replay, core=core, min_days=min_days)
            kind = design.split or SPLIT_OF_RULE[default_rule(whole)]
            self.split: str = kind
            self.rule = RULE_OF_SPLIT[kind]
        else:
            if split or core or min_days:
                raise SettingsError("Your own parts are used as they are. Drop split, core and min_days.")
            self._given, whole = self._read_parts(whole, validation, test)
            self.split, self.rule = "given", self._given.rule
            kind = SPLIT_OF_RULE[self.rule]
            design = choose_design(protocol, split=kind, replay=replay, core=0, min_days=0)
        self._kind: SplitKind = kind
        self.design = design = replace(design, split=kind)
        self.reviews = _filtered(whole, design)
        self.store = None if resume is None else RunStore(Path(resume).expanduser())
        if len(self.reviews) < len(whole):
            self.progress.note(f"The filters keep {len(self.reviews):,} of {len(whole):,} reviews.")
        self.record: dict[str, Any] = {
            "split": self.split,
            "replay": design.replay,
            "core": design.core,
            "min_days": design.min_days,
            "seed": seed,
            "seeds": seeds,
            "fingerprint": fingerprint(whole),
            "version": version("reviewrec"),
        }
        if split_seed is not None:
            self.record["split_seed"] = split_seed
        if self._given:  # the fingerprint does not tell where one part ends
            sizes = "/".join(str(len(part or ())) for part in self._given[1:])
            self.record |= {"rule": self.rule, "sizes": sizes}
        self._last_fold: tuple[Any, Fold] | None = None

    def _read_parts(self, train: Reviews, validation: Any, test: Any) -> tuple[Parts, Reviews]:
        """Read the held-out parts as the training part was read. Return the parts, and all their reviews."""
        held_out = [None if s is None else read_reviews(s, recipes=train.recipes) for s in (validation, test)]
        parts = given_parts(train, held_out[0], held_out[1], self.split_seed or 0)
        whole = reduce(Reviews.extend, filter(None, parts[1:]))
        if dropped := sum(map(len, filter(None, [train, *held_out]))) - len(whole):
            self.progress.note(f"Set aside: {dropped:,} × repeat or copy of a review in an earlier part.")
        return parts, whole

    def build_specs(self, models: Models | None = None) -> list[ModelSpec]:
        """Build the models, and refuse any mistake in them before the first is trained."""
        if models is None:
            models = self.design.models or ("mean", DEFAULT_MODEL)
        given = listed(models)
        if not given:
            raise SettingsError(f"No model is named. Choose all, or from: {', '.join(PREDICTORS)}.")
        if ("all", "all") in given:
            every = listed(self._suitable())
            given = every + [each for each in given if each not in [*every, ("all", "all")]]
        preset = {"preset": self.design.preset} if self.design.preset else {}
        specs = build_specs(given, self.settings, preset | {"device": self.device})
        named = [spec for spec, (_, m) in zip(specs, given, strict=True) if isinstance(m, str)]
        for key, value in self.settings.items():
            if not any(spec.has(key) for spec in named):
                if len(named) == 1:
                    named[0].changed(**{key: value})  # the model's own refusal suggests a spelling
                raise SettingsError(f"None of the named models has the setting {key!r}. Check its spelling.")
        for spec in specs:
            self._check(spec)
        return specs

    def compare(self, models: Models | None = None, part: Part = "test") -> Comparison:
        """Train the models, and ``bias``, and predict the same rows with each."""
        return self.run(self.build_specs(models), part)

    def run(self, specs: list[ModelSpec], part: Part, with_bias: bool = True) -> Comparison:
        """Train and score each model on each seed's fold.

        A model that fails is recorded, and the others go on. If ``bias`` fails, the data is at fault.
        """
        specs = sorted(specs, key=lambda spec: spec.label != "bias")
        if with_bias and specs[0].label != "bias":
            specs.insert(0, ModelSpec("bias", Bias()))
        runs: dict[str, list[Run]] = {spec.label: [] for spec in specs}
        failures, rows = {}, []
        for seed in self.seeds:
            fold = self.fold(seed, part)
            scored = fold.scored.select("user", "item", "time", "rating", "user_history", "item_history")
            rows.append(scored.insert_column(0, pl.lit(seed).alias("seed")))
            for spec in [spec for spec in specs if spec.label in runs]:
                try:
                    runs[spec.label].append(self.run_once(spec, seed, part))
                except Exception as error:
                    if spec.label == "bias":
                        raise
                    del runs[spec.label]
                    failures[spec.label] = self.report_failure(spec, error)
        return Comparison(specs, pl.concat(rows), runs, failures, self.record | {"part": part})

    def run_once(self, spec: ModelSpec, seed: int, part: Part) -> Run:
        """Train and score one model with one seed, or reuse the stored run."""
        fold = self.fold(seed, part)
        # The user's own class is never looked up: its code is what changes between two runs.
        store = self.store if spec.built_in else None
        key = self.record | {"seed": seed, "seeds": 1, "part": part, "scale": list(self.reviews.scale)}
        key |= {"model": type(spec.model).__name__, "settings": spec.settings}
        kept = store.get(key) if store else None
        finished = kept or run(spec, fold)
        if store and not kept:
            store.put(key, finished)
        mse = metrics(finished.predictions - fold.scored["rating"].to_numpy())["mse"]
        how = "kept from an earlier run" if kept else f"fitted in {finished.fit_seconds:.1f} s"
        self.progress.note(f"{spec.label}, seed {seed}: {part} MSE {mse:.4f}, {how}.")
        return finished

    def fold(self, seed: int, part: Part) -> Fold:
        """Return a seed's fold. Only the latest fold is kept, as each is the size of the data."""
        split_seed = seed if self.split == "random" else 0
        key = (split_seed if self.split_seed is None else self.split_seed, part)
        if self._last_fold is None or self._last_fold[0] != key:
            parts = self._given or split_parts(self.reviews, self._kind, key[0])
            self._last_fold = key, fold_of(parts, self.design.replay, seed, part)
        return self._last_fold[1]._replace(seed=seed)

    def report_failure(self, spec: ModelSpec, error: Exception) -> str:
        """Log a model's failure, and return the reason for the results table."""
        reason = str(error)
        if not isinstance(error, ReviewrecError):
            reason = repr(error) + place_of(error, type(spec.model))
        log.debug("%s failed.", spec.label, exc_info=error)
        self.progress.note(f"{spec.label} failed: {reason}")
        return reason

    def _suitable(self) -> list[str]:
        """List what ``all`` stands for: the models whose needs the data and the split meet."""
        met = {"text": self.reviews.has_text, "times": self.rule == "past"}
        for need, lack in (("text", "review text"), ("times", "a split by time")):
            if not met[need] and (left := [name for name in PREDICTORS if need in model_class(name).needs]):
                self.progress.note(f"Left out for want of {lack}: {', '.join(left)}.")
        return [name for name in PREDICTORS if all(met[need] for need in model_class(name).needs)]

    def _check(self, spec: ModelSpec) -> None:
        rule = self.rule
        if isinstance(spec.model, Model) and spec.settings["history"] not in (None, rule):
            raise SettingsError(
                f"{spec.label} has the history rule {spec.settings['history']}, and a {self.split} "
                f"split needs the rule {rule}. Leave the rule unset, or choose the other split."
            )
        if self.design.replay and not hasattr(spec.model, "knowing"):
            raise SettingsError(
                f"{spec.label} cannot replay the test period. Give it a method knowing(reviews), "
                "or leave the period frozen."
            )


def evaluate(
    reviews: Any, models: Models | None = None, *, against: str = "bias", **options: Any
) -> pl.DataFrame:
    """Train each model on the same rows and score it on the same test rows, beside ``bias``.

    Args:
        reviews: Anything that ``read_reviews`` takes.
        models: Names such as ``"mahr"``, ``"mahr:head=dot"`` or ``"all"``, model objects, or objects of your
            own with ``fit`` and ``predict``. A dict gives them labels. The objects are left unfitted.
            ``all`` leaves out the models that need text or times which the data or the split lacks.
        against: The model that each of the others is tested against.
        options: Those of ``Experiment``: ``protocol``, ``split``, ``seeds`` and so on.

    Returns:
        A row per model, with the non-causal ones last. Copies of a review, and a person's reviews of one
        item, are scored once. The columns are:

        - ``rmse``, ``mse``, ``mae`` and ``rows``, over all seeds, with predictions clipped to the scale.
        - ``gap``, the MSE less that of ``against``, with the 95% interval ``gap_low`` to ``gap_high`` from
          2,000 bootstrap samples of users; and ``vs_bias``, the same for ``bias``.
        - ``p`` and ``p_holm``, for the test of that gap, and ``mse_sd``, the deviation between seeds.
        - ``fit_seconds``, with tokenising, validation and loading kernels; and ``peak_mb``, the whole
          process's highest resident memory, sampled every 10 ms.
        - ``epoch``, the mean epoch whose weights were kept. 0 is the untrained start.
        - ``error``, why the model has no figures. The ``reviewrec`` logger has the traceback at ``DEBUG``.
        - ``by_history``, which ``by_history`` spreads into rows, and which CSV leaves out.
        - The design, the ``settings``, and the ``fingerprint`` of the reviews before filtering.
    """
    experiment = Experiment(reviews, **options)
    specs = experiment.build_specs(models)
    against = label_of(against, specs, ["bias"])
    return experiment.run(specs, "test").table(against)


def _filtered(reviews: Reviews, design: ExperimentDesign) -> Reviews:
    if (design.split != "random" or design.min_days) and not reviews.has_times:
        raise DataError(
            "The splits time and last, and min_days, need times, and most of these reviews have none. "
            "Name the time column, or use a random split without min_days."
        )
    kept = k_core(reviews, design.core) if design.core else reviews
    kept = filter_by_active_days(kept, design.min_days) if design.min_days else kept
    if (count := len(kept.targets) if len(kept) else 0) < MIN_RATINGS:
        remedy = "Lower core or min_days; 0 turns a filter off." if len(kept) < len(reviews) else "Add more."
        raise DataError(f"An experiment needs {MIN_RATINGS} rated reviews, and {count} are left. {remedy}")
    return kept
