"""Train from exports and model folders into a folder, without losing that folder's changes."""

import functools
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from reviewrec.api.live import load_reviews
from reviewrec.api.model import Model
from reviewrec.api.models import model_class
from reviewrec.data import memory_mapping
from reviewrec.data.disk_cache import caching
from reviewrec.data.reviews import Reviews
from reviewrec.errors import SettingsError
from reviewrec.features.opinions.learning import learn_reader
from reviewrec.features.opinions.plan import TopicPlan, TopicsArgument
from reviewrec.io.reading import Database, read_reviews
from reviewrec.io.reading.sources import places_in
from reviewrec.io.reading.table import ColumnChoices
from reviewrec.models import DEFAULT_MODEL
from reviewrec.storage import folder, migration
from reviewrec.storage.manifest import MANIFEST, read_manifest
from reviewrec.storage.merging import union
from reviewrec.storage.saved_topics import saved_reader
from reviewrec.training.holdout import is_text_only
from reviewrec.training.progress import Progress

Paths = str | PathLike[str] | Database | Sequence[str | PathLike[str] | Database]


def train(
    sources: Paths,
    output: str | PathLike[str],
    model: str | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    topics: TopicsArgument | bool = True,
    topic_encoder: str | None = None,
    device: str = "cpu",
    progress: bool = False,
    resume: bool = False,
    cache: str | PathLike[str] | None = None,
    workers: int | None = None,
    ray_address: str | None = None,
    on_read: Callable[[Reviews, Model[Any]], None] | None = None,
    **options: Any,
) -> Model[Any]:
    """Fit a model to review files, or to the reviews in model folders, and save it in ``output``.

    If ``output`` holds a model already, the reviews that were added or edited there are trained on too, and
    those that were removed stay out. An export with the same columns as before is read with the same options.

    Args:
        model: The model's name. By default it is that of the first folder among the sources, whose settings
            are then kept too, or else the blend.
        topics: As in ``Model.learn_topics``. ``True`` keeps the folder's choice, and ``False`` learns none.
        topic_encoder: The ``encoder`` of ``Model.learn_topics``.
        cache: A folder that keeps the prepared reviews for the next run.
        on_read: A function that is called before training, with the reviews and the unfitted model.
        options: Those of ``read_reviews``. The other arguments are those of ``Model.fit``.
    """
    paths, output, display = places_in(sources), Path(output).expanduser(), Progress(shown=progress)
    folder.check_target(output)
    # A mistake in the model's settings shows before the files are read.
    fresh = _new_model(_folders(paths), model, {"device": device, **(settings or {})})
    plan = None if isinstance(topics, bool) else TopicPlan.parse(topics)
    replaced = saved_reader(output)
    if topics is False and replaced and replaced.plan != TopicPlan():
        raise SettingsError(
            f"{output} holds your own choice of topics, which training without topics would lose. "
            "Leave out --no-topics, or train into another folder."
        )
    with caching(cache), memory_mapping.releasing(), folder.checkpoint_in(output) as checkpoint:
        recipes = folder.recipes_in(read_manifest(output)) if (output / MANIFEST).exists() else []
        options.setdefault("recipes", recipes)
        reviews = read_sources(paths, **options)
        if on_read:
            on_read(reviews, fresh)
        reviews = _with_changes(reviews, output, display)

        @functools.cache  # so that it runs once
        def fit() -> None:
            if not is_text_only(reviews):
                display.note(f"Training {fresh.name}.")
            if resume and not checkpoint.exists():
                display.note(f"{output} holds no checkpoint, so training starts afresh.")
            job: dict[str, Any] = {"checkpoint": checkpoint, "workers": workers, "ray_address": ray_address}
            fresh.fit(reviews, progress=progress, resume=resume, **job)

        reader = None
        if plan or (topics and reviews.has_text):
            display.note("Learning topics.")
            earlier = replaced or next(filter(None, map(saved_reader, _folders(paths))), None)
            # A mistake in a new plan shows only once the topics are known, so then the fit waits for them.
            meanwhile = (lambda: None) if plan else fit
            with display.explaining_compilation():
                seed = fresh.settings.seed
                reader = learn_reader(reviews, seed, plan, topic_encoder, earlier, display, meanwhile)
        fit()
        if reader:
            fresh.auxiliary.put(reader)
        for source in _folders(paths):
            fresh.keep_watch_list(source)
        fresh.save(output, topics=False)
    return fresh


def read_sources(sources: Paths, columns: ColumnChoices | None = None, **options: Any) -> Reviews:
    """Do as ``read_reviews`` does, where a model folder stands for all the reviews that it knows."""
    paths = places_in(sources)
    folders = _folders(paths)
    exports = [path for path in paths if path not in folders]
    if not folders:
        return read_reviews(exports, columns=columns, **options)
    for_all = {name: options.pop(name, None) for name in ("items", "orders")}
    parts = [load_reviews(path) for path in folders]
    options["recipes"] = [*options.get("recipes", ()), *(each for part in parts for each in part.recipes)]
    if exports:
        parts.append(read_reviews(exports, columns=columns, **options))
    return read_reviews(union(parts), **for_all, **options)


def _folders(sources: list[Path | Database]) -> list[Path]:
    return [path for path in sources if isinstance(path, Path) and path.is_dir()]


def _new_model(folders: list[Path], name: str | None, settings: dict[str, Any]) -> Model[Any]:
    earlier = read_manifest(folders[0]) if folders else {}
    name = name or earlier.get("model") or DEFAULT_MODEL
    kept = migration.settings_of(earlier) if name == earlier.get("model") else {}
    return model_class(name)(**kept | settings)


def _with_changes(reviews: Reviews, output: Path, progress: Progress) -> Reviews:
    revision = folder.with_changes(output, reviews)[0]
    if gone := int(revision.gone.sum()) - revision.moved:
        progress.note(f"  Set aside: {gone:,} × removed from {output}, or by a person who was erased from it")
    if added := len(revision.new) - revision.moved:
        progress.note(
            f"  Taken in too: {added:,} × added to {output}. To leave them out, train into a new folder."
        )
    return revision.reviews.recoded()
