"""This module holds the life cycle of a model: fitting, predicting, changing, saving and loading."""

from __future__ import annotations

import copy
import hashlib
import re
from dataclasses import replace
from functools import partial
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import polars as pl

from reviewrec.api.auxiliary import AuxiliaryModels
from reviewrec.data.arrays import Arrays, as_rows
from reviewrec.data.changes import Changes, Revision, apply
from reviewrec.data.fingerprint import fingerprint
from reviewrec.data.finite import check_finite
from reviewrec.data.history import LATEST, History, Pairs, Rule, default_rule
from reviewrec.data.reviews import CONTENT_SCHEMA, SHOWN_ID, SIDES, Reviews
from reviewrec.errors import DataError, SettingsError, TrainingError
from reviewrec.features.bursts import redundant_rows
from reviewrec.features.item_lsa import ItemLSA
from reviewrec.features.opinions.learning import learn_reader
from reviewrec.features.opinions.plan import TopicPlan, TopicsArgument
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.features.opinions.table import is_opinion_key, offer_saved, to_save
from reviewrec.features.sentiment_lexicon import SentimentLexicon
from reviewrec.insights.helpfulness import HelpfulnessModel
from reviewrec.io.reading import Account, read_pairs, read_reviews
from reviewrec.io.reading.pairs import are_plain_pairs
from reviewrec.models import PREDICTORS
from reviewrec.models.attention import AttentionReader, WordAttentionReader
from reviewrec.models.attribution import Attributor
from reviewrec.models.predictor import Predictor
from reviewrec.models.settings import Settings
from reviewrec.recommend.ranker import Ranker
from reviewrec.storage import folder, indexes, journal
from reviewrec.storage.additions import admit, propose, with_blanks_filled
from reviewrec.storage.erasure import erasure_of, names_of, removal_of, written_by
from reviewrec.storage.manifest import MANIFEST, read_manifest
from reviewrec.storage.refreshing import CatalogueCounts, refreshed
from reviewrec.storage.saved_topics import saved_reader
from reviewrec.storage.word_erasure import without_own_words
from reviewrec.training.examples import Validation
from reviewrec.training.holdout import Holdout, check_reviews, is_text_only
from reviewrec.training.job import TrainingJob
from reviewrec.training.progress import Epoch, Progress, log
from reviewrec.training.resource_estimate import check_resources

_BASES = np.array(["none", "user", "item", "both"])

S = TypeVar("S", bound=Settings)


class _FromPredictor:
    """This descriptor reads a class attribute off the predictor's class, which is imported only then."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, model: object, owner: type[ModelBase[Any]]) -> Any:
        return getattr(owner.predictor_class(), self._name)


class ModelBase(Generic[S]):
    """This is the part of ``Model`` that holds its state: a predictor, a history and auxiliary models."""

    name: ClassVar[str]
    Settings: ClassVar[Any] = _FromPredictor()
    needs: ClassVar[Any] = _FromPredictor()
    _auxiliary: AuxiliaryModels
    _predictor_path: ClassVar[str] = "predictor.Predictor"
    _always_skips_bursts: ClassVar[bool] = False

    def __init_subclass__(cls, predictor: str | None = None) -> None:
        """A built-in model gives the name under which its predictor is listed."""
        super().__init_subclass__()
        if predictor:
            cls.name, cls._predictor_path = predictor, PREDICTORS[predictor]

    @classmethod
    def predictor_class(cls) -> type[Predictor[Any]]:
        """Import the class of this model's predictor."""
        module, _, name = cls._predictor_path.rpartition(".")
        return getattr(import_module(f"reviewrec.models.{module}"), name)

    def __init__(self, *, device: str = "cpu", **settings: Any) -> None:
        self.settings: S = self.Settings.parse(settings, self.name)
        if not re.fullmatch(r"cpu|cuda(:\d+)?", str(device)):
            raise SettingsError(f"Unknown device {device!r}. Choose cpu, cuda or cuda:N.")
        self.device = str(device)
        self.predictor = self.predictor_class()(self.settings, self.device)
        self.scores: dict[str, Any] = {}
        self.epochs: list[Epoch] = []
        self._fingerprint: str | Reviews = ""
        self._history: History | None = None
        self._watched: dict[str, Any] = {}  # the watch list's ``edits``, and the ``time`` of the last

    def __repr__(self) -> str:
        changed = self.settings.model_dump(exclude_defaults=True)
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in changed.items())})"

    @property
    def fingerprint(self) -> str:
        """This hash identifies the reviews that ``fit`` was given. It is slow, so it waits for first use."""
        if not isinstance(self._fingerprint, str):
            self._fingerprint = fingerprint(self._fingerprint)
        return self._fingerprint

    @property
    def causal(self) -> bool:
        """This is false for a model that reads the very review whose rating it predicts."""
        return self.predictor.causal

    @property
    def has_ratings(self) -> bool:
        """This is false for a model that was fitted on text alone, and so predicts nothing."""
        _ = self.history  # which an unfitted model refuses
        return bool(self.scores)

    def require_ratings(self, action: str) -> None:
        """Refuse an action, such as "predict ratings", if the model was fitted on text alone."""
        if not self.has_ratings:
            raise DataError(
                f"This model cannot {action}, as its reviews had no ratings. It has topics and opinions. "
                "If the export has ratings, train again with --column rating=NAME."
            )

    def require_causal(self, action: str) -> None:
        """Refuse an action, such as "recommend", that rates pairs whose reviews are not written yet."""
        if not self.causal:
            raise SettingsError(
                f"The model {self.name} is non-causal: it reads the review whose rating it predicts. "
                f"It cannot {action}, as that review does not exist yet. Train a causal model."
            )
        self.require_ratings(action)

    @property
    def attention_reader(self) -> AttentionReader | None:
        """This reads the attention on reviews and words, if the model has any."""
        return self.predictor.attention_reader(self.history)

    @property
    def word_attention_reader(self) -> WordAttentionReader | None:
        """This reads the attention on words for timelines, if the model has any."""
        return self.predictor.word_attention_reader(self.history)

    @property
    def lexicon(self) -> SentimentLexicon:
        """The lexicon says which words go with good ratings in this shop, and which with bad ones."""
        return self._shared_lexicon or self.auxiliary.get(SentimentLexicon)

    @property
    def has_topics(self) -> bool:
        """Whether the topics have been learned. If not, their first use takes some seconds."""
        return self.auxiliary.learned(OpinionReader) is not None

    @property
    def opinion_reader(self) -> OpinionReader:
        """The reader gives each clause its topic and sentiment. ``save`` or the first use learns it."""

        def learn() -> OpinionReader:
            fitted = self.auxiliary.reviews  # a shop's first texts may have come after training
            return learn_reader(fitted if fitted.has_text else self.history.reviews, self.settings.seed)

        return self.auxiliary.get(OpinionReader, learn)

    @property
    def history(self) -> History:
        """The history holds the known reviews, and the rule for which of them a prediction may read."""
        if self._history is None:
            raise TrainingError(f"This {self.name} model is not fitted yet. Call fit(reviews) first.")
        return self._history

    @property
    def auxiliary(self) -> AuxiliaryModels:
        """The auxiliary models, such as the ranker, are learned on first use."""
        _ = self.history  # which an unfitted model refuses
        return self._auxiliary

    def fit(
        self,
        reviews: Any,
        validation: Any = None,
        *,
        progress: bool = False,
        checkpoint: str | PathLike[str] | None = None,
        resume: bool = False,
        workers: int | None = None,
        ray_address: str | None = None,
    ) -> Self:
        """Train from scratch on anything that ``read_reviews`` takes. A failure leaves the model as it was.

        Unless ``validation`` reviews are given, a part is held out: the newest reviews under the history rule
        ``past``, and random ones under ``others``. That part chooses the epoch and the shrinkage and gives
        the ``scores``. It then joins the known reviews.

        Reviews with text and no ratings make a model that has topics, and refuses to predict.

        A network's state is kept in the folder ``checkpoint`` after each epoch, and ``resume`` goes on from
        there. With ``workers``, it trains on Ray: at ``ray_address``, or else on this machine.
        """
        job = TrainingJob(
            None if checkpoint is None else Path(checkpoint).expanduser(), resume, "", workers, ray_address
        )
        if workers and not (self.predictor.trains_on_workers and self.device == "cpu"):
            raise SettingsError("Workers train blend, mahr, narre and deepconn, on the CPU. Leave them out.")
        reviews, display = read_reviews(reviews).recoded(), Progress(shown=progress)
        rule = self.settings.history or default_rule(reviews)
        fresh = type(self)(device=self.device, **self.settings.model_dump())
        fresh._watched = self._watched
        if is_text_only(reviews):
            fresh._fingerprint, fresh._history = reviews, History(reviews, rule)
            fresh._auxiliary = AuxiliaryModels(reviews, self.settings.seed)
            self.__dict__ = fresh.__dict__
            return self
        check_reviews(reviews, self.name, self.needs, rule)
        for warning in self.settings.warnings(rule):
            log.warning(warning)
        check_resources(self.predictor.cost, reviews, self.settings, display)
        parts, reviews, redundant = self._holdout(reviews, validation, rule)
        history = History(train := parts.train, rule)
        checks = parts.validation(history, with_documents=not self.causal)

        fresh._fingerprint = reviews
        if job.checkpoint or job.workers:
            run = fresh.fingerprint, len(train), train.scale, self.name, self.settings, self.device, workers
            fresh.predictor.job = replace(job, identity=hashlib.sha256(repr(run).encode()).hexdigest()[:16])
        with display.explaining_compilation():
            predictions = fresh._learn(history, checks, display)
        if predictions is None:
            predictions = fresh._predict(history, checks.pairs)
        fresh.epochs = fresh.epochs or fresh.predictor.epochs
        fresh.scores |= fresh.predictor.scores | parts.scores(checks, predictions)
        fresh._history = History(parts.known, rule)
        fresh._auxiliary = AuxiliaryModels(parts.known, self.settings.seed)
        fresh.predictor.refit(fresh._history)
        fresh._fit_auxiliary(display)
        if len(redundant):  # Nothing is learned from a burst, which joins as if it had been added since.
            fresh._history = fresh._history.extend(reviews.take(np.sort(redundant)))
        fresh.predictor.job = TrainingJob()
        self.__dict__ = fresh.__dict__
        return self

    def _holdout(self, reviews: Reviews, validation: Any, rule: Rule) -> tuple[Holdout, Reviews, np.ndarray]:
        """Give the parts to learn from, all the reviews, and the rows of those that bursts make redundant."""
        given = None if validation is None else Holdout.given(reviews, read_reviews(validation))
        whole = given.known if given else reviews
        if given and not self._always_skips_bursts:  # so that comparisons are of the published models
            return given, whole, np.zeros(0, np.int64)
        counted = reviews
        if len(redundant := redundant_rows(History(whole, rule))):
            rows = np.delete(np.arange(len(whole)), redundant)
            check_reviews(counted := whole.take(rows[rows < len(reviews)]), self.name, self.needs, rule)
            given = given and Holdout.given(counted, whole.take(rows[rows >= len(reviews)]))
        parts = given or Holdout.sample(counted, rule, self.settings.validation_share, self.settings.seed)
        return parts, whole, redundant

    def predict(self, pairs: Any) -> pl.DataFrame:
        """Predict one row per pair, in order: ``user``, ``item``, ``prediction`` and ``basis``.

        ``pairs`` is a file, a table or a list of tuples, with user, item and optionally time (default: after
        every known review). ``basis`` says which sides had reviews to read: ``both``, ``user``, ``item`` or
        ``none``. Unknown ids get a prediction too.
        """
        self.require_ratings("predict ratings")
        table = read_pairs(pairs)
        columns = self._predictions(self.history.pairs(table, with_documents=not self.causal), table["item"])
        named = {"user": table["given_user"], "item": table["given_item"], **columns}
        return pl.DataFrame(named | {"basis": pl.Series(_BASES.tolist())[columns["basis"]]})

    def predict_rows(self, pairs: list[tuple[str, str]]) -> list[dict[str, Any]]:
        """Give ``predict(pairs).to_dicts()``. For a few pairs, making tables would take half of the time."""
        if not (self.causal and self.has_ratings and are_plain_pairs(pairs)):
            return self.predict(pairs).to_dicts()
        ids, (users, items) = self.history.reviews.ids, map(pl.Series, zip(*pairs, strict=True))
        codes = {side: ids[side].lookup(names) for side, names in zip(SIDES, (users, items), strict=True)}
        columns = self._predictions(Pairs(codes, np.full(len(pairs), LATEST)), items)
        return as_rows({"user": users, "item": items, **columns, "basis": _BASES[columns["basis"]]})

    def _predictions(self, pairs: Pairs, items: pl.Series) -> Arrays:
        """Give the columns of ``predict`` that follow the ids, with each ``basis`` as its number."""
        history, distribution = self.history, None
        user_read, item_read = (history.windows(side, pairs).counts > 0 for side in SIDES)
        if not self._overrides_predict:
            effects = self.predictor.catalogue_effects(history, pairs, items)
            distribution = self.predictor.predict_distribution(history, pairs, effects)
        prediction, more = distribution or (self.rate(pairs, items), {})
        check_finite(sum(more.values(), prediction), "predictions")
        prediction = prediction.clip(*history.reviews.scale).astype(np.float64, copy=False)
        return {"prediction": prediction, "basis": user_read + 2 * item_read, **more}

    def rate(self, pairs: Pairs, items: pl.Series) -> np.ndarray:
        """Predict the ratings alone, for pairs that ``history.pairs`` has coded, and their items' ids."""
        return self.rate_unclipped(pairs, items).clip(*self.history.reviews.scale)

    def rate_unclipped(self, pairs: Pairs, items: pl.Series) -> np.ndarray:
        """Predict as ``rate`` does, but do not clip to the scale: clipping would tie the best items."""
        history = self.history
        if not len(pairs):
            return np.empty(0)
        effects = self.predictor.catalogue_effects(history, pairs, items)
        return self._checked_predict(history, pairs) + effects

    def learn_topics(
        self,
        topics: TopicsArgument | None = None,
        *,
        encoder: str | None = None,
        like: str | PathLike[str] | None = None,
        progress: bool = False,
    ) -> Self:
        """Learn the topics afresh from all the known reviews, and leave the ratings as they are.

        Args:
            topics: A list of your own names; a TOML file or a dict that renames, merges, adds and hides
                topics; or ``"auto"`` to find them all in the reviews. The default is the previous choice.
            encoder: A pretrained sentence encoder's name or folder, or ``"none"`` for the shop's own vectors.
            like: A model folder to take the previous topics and choice from, if this model has none yet.
        """
        earlier = self.auxiliary.learned(OpinionReader) or (like and saved_reader(Path(like).expanduser()))
        plan = None if topics is None else TopicPlan.parse(topics)
        reader = learn_reader(
            self.history.reviews, self.settings.seed, plan, encoder, earlier or None, Progress(progress)
        )
        self.auxiliary.put(reader)
        return self

    def knowing(self, reviews: Reviews | History) -> Self:
        """Give a copy of the model, with the same weights, that knows other reviews.

        They must start with the known ones, so that users and items keep their codes.
        """
        model = copy.copy(self)
        model._history = reviews if isinstance(reviews, History) else History(reviews, self.history.rule)
        return model

    def add(self, reviews: Any, *, complete: bool = False, confirm: bool = False, **options: Any) -> Account:
        """Take in new and changed reviews with no training, and say what became of each row.

        A newer version of a known review replaces it, and one that is marked as spam, unpublished or deleted
        is removed. Columns of item attributes fill blanks in the catalogue. Orders are not taken in.
        A saved folder changes only with ``save``.

        Args:
            reviews: Anything that ``read_reviews`` takes, with its options. The rating scale is the model's.
            complete: These are all the shop's reviews, so remove the known ones that they lack.
            confirm: Go ahead even if that removes over a tenth of them, or if no item is a known one.
        """
        known = self.history.reviews
        admitted = admit(propose(reviews, known, **options), known, complete=complete, confirm=confirm)
        self._change(admitted.changes)
        if admitted.attributes is not None:
            self.__dict__ = self.with_attributes(admitted.attributes).__dict__
        return admitted.account

    def with_attributes(self, attributes: pl.DataFrame) -> Self:
        """Give the model in whose catalogue these attributes fill the blanks."""
        return self.revised(apply(Changes(), with_blanks_filled(self.history.reviews, attributes)))

    def update_catalogue(
        self, items: Any, *, complete: bool = False, confirm: bool = False, encoding: str | None = None
    ) -> CatalogueCounts:
        """Take in new products, names, stock and other attributes with no training.

        Products and attributes that ``items`` lacks are kept. A saved folder changes only with ``save``.

        Args:
            complete: This is the whole catalogue, so the products that it lacks are discontinued.
            confirm: Go ahead even if that discontinues over half of them, or if no product is a known one.
        """
        newer, counts = refreshed(self.history.reviews, items, complete, confirm, encoding)
        self.__dict__ = self.revised(apply(Changes(), newer)).__dict__
        return counts

    def remove(self, review: Any) -> int:
        """Remove the review with this ``review_id`` for good, and say how many rows that was.

        What the weights have learned from it stays until the next training.
        A saved folder changes only with ``save``.
        """
        return self._change(Changes(tombstones=removal_of(review, self.history.reviews)))

    def forget(self, user: Any) -> int:
        """Erase the reviews, orders and id of the person with this id or address, and count the reviews.

        What the weights have learned from them stays until the next training.
        A saved folder changes only with ``save``.
        """
        return self._change(Changes(tombstones=erasure_of(user, self.history.reviews)))

    def reviews_by(self, user: Any) -> pl.DataFrame:
        """List the known reviews of the person with this id or address, each with its ``review_id``."""
        reviews = self.history.reviews
        own = written_by(names_of(user, reviews), reviews)
        return own.select(*CONTENT_SCHEMA, SHOWN_ID).with_columns(user=pl.lit(user))

    def revised(self, revision: Revision) -> Self:
        """Give the model that knows the revised reviews. Words that none of them holds are blanked."""
        known, model = self.history.reviews, self.knowing(self.history.revised(revision))
        if revision.rest is known:
            return model
        model._fingerprint, blanked = self.fingerprint, {}  # which lets go of the old table
        learned = self.auxiliary.to_arrays()  # once, as another thread may be learning more
        if len(lost := revision.lost):
            own, remaining = self._weights(), model.history.reviews.frame
            blanked = without_own_words(own | learned, known.frame[lost], remaining)
            if own.keys() & blanked.keys():
                arrays = own | blanked | self.predictor.review_arrays(model.history)
                # What is cached under the old predictor's weights can never be asked for again.
                model.history.cache.per_review.discard(lambda key: not is_opinion_key(key))
                model._load(arrays)
        model._auxiliary = self.auxiliary.revised(revision, learned, blanked)
        self.predictor.forget_texts(known, lost)
        return model

    def describe(self) -> dict[str, Any]:
        """Say how the model was made and how it scored, in plain JSON values."""
        return {
            "model": self.name,
            "causal": self.causal,
            "settings": self.settings.model_dump(mode="json"),
            "history": self.history.rule,
            "fingerprint": self.fingerprint,
            "scores": self.scores,
            "epochs": [epoch._asdict() for epoch in self.epochs],
        }

    def prepare(self) -> None:
        """Learn the ranker, the lexicon and the model of helpfulness now, instead of on first use."""
        self.auxiliary.get(HelpfulnessModel)
        if self.has_ratings:
            _ = self.lexicon, self.causal and self._ranker

    def save(self, path: str | PathLike[str], *, topics: bool = True) -> None:
        """Save the model and its reviews in a folder. A model that is already there is replaced atomically.

        Additions, edits, removals and erasures that were made in that folder are kept. A model with no
        topics learns them first, favouring the folder's, unless ``topics`` is false.
        """
        path = Path(path).expanduser()
        folder.check_target(path)
        if topics and not self.has_topics and self.history.reviews.has_text:
            self.learn_topics(like=path)
        with folder.locked(path):
            self.keep_watch_list(path)
            revision, position = folder.with_changes(path, self.history.reviews)

            def contents() -> folder.SavedModel:
                self.prepare()
                return self.revised(revision).to_contents(position)

            folder.write(path, revision.reviews, contents)

    def keep_watch_list(self, path: Path) -> None:
        """Take a folder's watch list, if that was edited later than the model's own."""
        saved = read_manifest(path).get("watched", {}) if (path / MANIFEST).exists() else {}
        self._watched = max(self._watched, saved, key=lambda each: each.get("time", ""))

    def to_contents(self, position: journal.JournalPosition) -> folder.SavedModel:
        """Give all that a folder holds of the model, which has taken in its journal up to a position."""
        description = self.describe() | {"fitted": self.auxiliary.extent, "watched": self._watched}
        arrays = self._weights() | self.auxiliary.to_arrays()
        arrays |= self.predictor.review_arrays(self.history) if self.has_ratings else {}
        opinions = partial(to_save, self.opinion_reader, self.history) if self.has_topics else dict
        return folder.SavedModel(
            description, arrays, self.history.reviews, position, indexes.to_arrays(self.history), opinions
        )

    @classmethod
    def from_contents(cls, contents: folder.SavedModel, device: str) -> Self:
        """Make the model that ``to_contents`` gave."""
        description = contents.description
        model = cls(device=device, **description["settings"])
        model._fingerprint, model.scores = description["fingerprint"], description["scores"]
        model._watched = description.get("watched", {})
        model.epochs = [Epoch(**epoch) for epoch in description["epochs"]]
        model._history = indexes.history_of(contents.reviews, description["history"], contents.indexes)
        if "opinions" in description["files"]:
            offer_saved(model._history, contents.opinions)
        model._auxiliary = AuxiliaryModels(
            contents.reviews, model.settings.seed, contents.arrays, description["fitted"]
        )
        if model.has_ratings:
            model._load(contents.arrays)
        return model

    def _change(self, changes: Changes) -> int:
        """Apply changes to this very model, and say how many rows went."""
        revision = apply(changes, self.history.reviews)
        self.__dict__ = self.revised(revision).__dict__
        return int(revision.gone.sum())

    @property
    def _ranker(self) -> Ranker:
        auxiliary = self.auxiliary
        return auxiliary.get(
            Ranker, lambda: Ranker.learn(auxiliary.reviews, self.settings.seed, self._shared_lsa)
        )

    @property
    def _shared_lsa(self) -> ItemLSA | None:
        """This is the predictor's LSA, if it has one, which spares the ranker learning another."""
        return None

    @property
    def _shared_lexicon(self) -> SentimentLexicon | None:
        """This is the lexicon in the predictor's vocabulary, if it has one."""
        return None

    def _fit_auxiliary(self, progress: Progress) -> None:
        """Learn the auxiliary models that the settings ask ``fit`` for."""

    def _weights(self) -> Arrays:
        return self._arrays() if self.has_ratings else {}

    def _load(self, arrays: Arrays) -> None:
        """Take weights into a new predictor, as other models may share the present one."""
        self.predictor = self.predictor_class()(self.settings, self.device)
        self._restore(arrays)
        self.predictor.load_review_arrays(self.history, arrays)

    def _checked_predict(self, history: History, pairs: Pairs) -> np.ndarray:
        return check_finite(self._predict(history, pairs), "predictions")

    @property
    def _reads_text(self) -> bool:
        return "text" in self.needs or self.predictor.reads_text

    @property
    def _overrides_predict(self) -> bool:
        """Whether a subclass has its own ratings, which the predictor can neither bound nor explain."""
        return type(self)._predict is not ModelBase._predict

    # A model of your own overrides the methods below. They stand for ``Predictor``'s ``fit``, ``predict``,
    # ``attributor``, ``to_arrays`` and ``load_arrays``.

    def _learn(self, history: History, validation: Validation, progress: Progress) -> np.ndarray | None:
        predictions = self.predictor.fit(history, validation, progress)
        return None if self._overrides_predict else predictions

    def _predict(self, history: History, pairs: Pairs) -> np.ndarray:
        return self.predictor.predict(history, pairs)

    def _inquiry(self, pair: Pairs) -> Attributor | None:
        attributor = self.predictor.attributor(self.history, pair)
        if attributor is not None and self._overrides_predict:
            return Attributor(self.history, pair, self._predict)
        return attributor

    def _arrays(self) -> Arrays:
        return self.predictor.to_arrays()

    def _restore(self, arrays: Arrays) -> None:
        self.predictor.load_arrays(arrays)
