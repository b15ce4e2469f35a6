"""This module holds the documented ``Model`` class, a facade over a predictor, its features and storage."""

from __future__ import annotations

import copy
import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import polars as pl

from reviewrec.api.auxiliary import AuxiliaryModels
from reviewrec.data.arrays import Arrays
from reviewrec.data.attributes import Where
from reviewrec.data.changes import Changes, Revision, apply
from reviewrec.data.fingerprint import fingerprint
from reviewrec.data.finite import check_finite
from reviewrec.data.history import History, Pairs, default_rule
from reviewrec.data.reviews import CONTENT_SCHEMA, SHOWN_ID, SIDES, Reviews
from reviewrec.errors import DataError, SettingsError, TrainingError
from reviewrec.explain.explainer import explain
from reviewrec.explain.explanation import Explanation
from reviewrec.features.item_lsa import ItemLSA
from reviewrec.features.opinions.learning import learn_reader
from reviewrec.features.opinions.lookup import topic_number
from reviewrec.features.opinions.plan import TopicPlan, TopicsArgument
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.features.sentiment_lexicon import SentimentLexicon
from reviewrec.insights.alerts.table import alerts
from reviewrec.insights.alerts.watched import Watch
from reviewrec.insights.helpfulness import HelpfulnessModel
from reviewrec.insights.item_lookup import as_given, known_items
from reviewrec.insights.topics.clauses import opinions_of_reviews, opinions_of_texts
from reviewrec.insights.topics.search import search
from reviewrec.insights.topics.summary import topics
from reviewrec.insights.useful_reviews import Narrowing, Ranking, useful
from reviewrec.io.reading import Account, read_pairs, read_reviews
from reviewrec.io.reading.free_texts import read_texts
from reviewrec.io.reading.sources import as_series
from reviewrec.io.reading.visitors import read_visitor
from reviewrec.models import PREDICTORS
from reviewrec.models.attention import AttentionReader, WordAttentionReader
from reviewrec.models.attribution import Attributor
from reviewrec.models.predictor import Predictor
from reviewrec.models.settings import Settings
from reviewrec.recommend import top_k
from reviewrec.recommend.catalogue import Catalogue, catalogue_of
from reviewrec.recommend.eligibility import Filters
from reviewrec.recommend.listing import listing
from reviewrec.recommend.ranker import Ranker
from reviewrec.recommend.similar import Better, similar_items
from reviewrec.storage import folder, journal
from reviewrec.storage.additions import admit, propose, with_blanks_filled
from reviewrec.storage.erasure import erasure_of, names_of, removal_of, written_by
from reviewrec.storage.refreshing import CatalogueCounts, refreshed
from reviewrec.storage.saved_topics import saved_reader
from reviewrec.storage.word_erasure import without_own_words
from reviewrec.training.examples import Validation
from reviewrec.training.holdout import Holdout, check_reviews, is_text_only
from reviewrec.training.job import TrainingJob
from reviewrec.training.progress import Epoch, Progress
from reviewrec.training.resource_estimate import check_resources

_BASIS = pl.Series(["none", "user", "item", "both"])

S = TypeVar("S", bound=Settings)


class _FromPredictor:
    """This descriptor reads a class attribute off the predictor's class, which is imported only then."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, model: object, owner: type[Model[Any]]) -> Any:
        return getattr(owner.predictor_class(), self._name)


class Model(Generic[S]):
    """A model predicts ratings from the reviews that it knows. It takes ``device`` and its settings.

    A built-in model hands its work to a ``Predictor``. A model of your own declares ``name``, ``Settings``
    and ``needs``, and writes ``_learn`` and ``_predict``, and ``_arrays`` and ``_restore`` if it has weights.
    Anything else that it needs of the known reviews, it takes from the ``History`` that it is handed: that
    one grows after training.

    Attributes:
        settings: The checked settings.
        scores: The error on the held-out reviews, from before they were taken in.
        epochs: The course of training, for a model that has one.
        predictor: The weights that predict ratings.
    """

    name: ClassVar[str]
    Settings: ClassVar[Any] = _FromPredictor()
    needs: ClassVar[Any] = _FromPredictor()
    _auxiliary: AuxiliaryModels
    _predictor_path: ClassVar[str] = "predictor.Predictor"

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
        return self.auxiliary.get(
            OpinionReader, lambda: learn_reader(self.auxiliary.reviews, self.settings.seed)
        )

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
        """Learn afresh from anything that ``read_reviews`` takes. If it fails, the model stays as it was.

        Unless ``validation`` reviews are given, a part is held out: the newest under ``past``, a random one
        under ``others``. It picks the epoch and the shrinkage, is scored, and then joins the known reviews.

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
        if is_text_only(reviews):
            fresh._fingerprint, fresh._history = reviews, History(reviews, rule)
            fresh._auxiliary = AuxiliaryModels(reviews, self.settings.seed)
            self.__dict__ = fresh.__dict__
            return self
        check_reviews(reviews, self.name, self.needs, rule)
        check_resources(self.predictor.cost, reviews, self.settings, display)
        if validation is None:
            parts = Holdout.sample(reviews, rule, self.settings.validation_share, self.settings.seed)
        else:
            parts = Holdout.given(reviews, read_reviews(validation))
            reviews = parts.known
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
        fresh._take_in(fresh._history)
        fresh._fit_auxiliary(display)
        fresh.predictor.job = TrainingJob()
        self.__dict__ = fresh.__dict__
        return self

    def predict(self, pairs: Any) -> pl.DataFrame:
        """Predict one row per pair, in order: ``user``, ``item``, ``prediction`` and ``basis``.

        ``pairs`` is a file, a table or a list of tuples, with user, item and optionally time (default: after
        every known review). ``basis`` says which sides had reviews to read: ``both``, ``user``, ``item`` or
        ``none``. Unknown ids get a prediction too.
        """
        self.require_ratings("predict ratings")
        history, table = self.history, read_pairs(pairs)
        coded = history.pairs(table, with_documents=not self.causal)
        user_read, item_read = (history.windows(side, coded).counts > 0 for side in SIDES)
        distribution = None
        if not self._overrides_predict:
            effects = self.predictor.catalogue_effects(history, coded, table["item"])
            distribution = self.predictor.predict_distribution(history, coded, effects)
        prediction, more = distribution or (self.rate(coded, table["item"]), {})
        for column in (prediction, *more.values()):
            check_finite(column, "predictions")
        return pl.DataFrame(
            {
                "user": table["given_user"],
                "item": table["given_item"],
                "prediction": pl.Series(prediction.clip(*history.reviews.scale), dtype=pl.Float64),
                "basis": _BASIS[user_read + 2 * item_read],
                **more,
            }
        )

    def rate(self, pairs: Pairs, items: pl.Series) -> np.ndarray:
        """Predict the ratings alone, for pairs that ``history.pairs`` has coded, and their items' ids."""
        history = self.history
        if not len(pairs):
            return np.empty(0)
        effects = self.predictor.catalogue_effects(history, pairs, items)
        return (self._checked_predict(history, pairs) + effects).clip(*history.reviews.scale)

    @property
    def catalogue(self) -> Catalogue:
        """The catalogue holds the items as recommendations see them. The ranker is learned on first use."""
        self.require_ratings("compare or recommend items")
        history = self.history
        return catalogue_of(self._ranker, self._shared_lsa, history)

    def recommend(
        self,
        users: Any = None,
        k: int = 10,
        *,
        allow: Any = None,
        exclude: Any = None,
        where: Where | None = None,
        floor: float | None = None,
        unavailable: bool = False,
        orders: Any = None,
        variety: float | None = None,
        reasons: bool = False,
    ) -> pl.DataFrame:
        """List the ``k`` items that each user is likeliest to pick and like, of those new to them.

        Args:
            users: One id, a list of ids, a table or a ``Path``. By default, every known user.
            allow: Only these items may be listed, given in the same ways.
            exclude: These may not, nor their other sizes and colours.
            where: Only items with these attributes, as in ``{"brand": "Acme", "price": "..30"}``.
            floor: The lowest mean rating and predicted rating to list. Of five stars, 3 and 2.5 by default.
            unavailable: Also list items that are out of stock or discontinued.
            orders: More purchases, with user, item and optionally time, for this call only.
            variety: From 0, for the likeliest picks, to 1, for less alike and less known ones.
            reasons: Add the column ``reason``: one line, and its fields, such as ``reason_topic``.

        Returns:
            ``user``, ``rank``, ``item``, ``score`` and ``prediction``; ``fallback``, true where nothing is
            known of the user; and the item's ``name``, if the reviews came with names.
        """
        self.require_causal("recommend")
        filters = Filters(allow, exclude, where, floor, unavailable)
        asked = top_k.RecommendOptions(k, filters, orders, variety, reasons, self._reader_for(reasons))
        return top_k.for_users(self.catalogue, self.rate, users, asked)

    def recommend_to_visitor(
        self,
        reviews: Any,
        k: int = 10,
        *,
        allow: Any = None,
        exclude: Any = None,
        where: Where | None = None,
        floor: float | None = None,
        unavailable: bool = False,
        orders: Any = None,
        variety: float | None = None,
        reasons: bool = False,
        **options: Any,
    ) -> pl.DataFrame:
        """Recommend, with no column ``user``, to a person known only by some reviews. None is kept.

        ``reviews`` have item, rating and optionally time and text, and ``orders`` are items. The options are
        ``columns``, ``day_first`` and ``encoding``, as in ``read_reviews``.
        """
        self.require_causal("recommend")
        own = read_visitor(reviews, self.history.reviews.scale, **options)
        rate = self.knowing(self.history.extend(own)).rate if len(own) else self.rate
        filters = Filters(allow, exclude, where, floor, unavailable)
        asked = top_k.RecommendOptions(k, filters, orders, variety, reasons, self._reader_for(reasons))
        return top_k.for_visitor(self.catalogue, rate, own, asked)

    def similar(
        self,
        items: Any,
        k: int = 10,
        *,
        allow: Any = None,
        exclude: Any = None,
        where: Where | None = None,
        floor: float | None = None,
        unavailable: bool = False,
        better: str | None = None,
    ) -> pl.DataFrame:
        """List ``k`` alternatives to one item, or to each of a list. The filters are those of ``recommend``.

        The columns are ``item``, ``rank``, ``similar_item``, ``score`` and perhaps the latter's ``name``.
        ``better`` is a topic on which they must do better, and adds their counts on it, as in ``topics``.
        """
        catalogue, filters = self.catalogue, Filters(allow, exclude, where, floor, unavailable)
        on = (
            None if better is None else Better(self.opinion_reader, topic_number(self.opinion_reader, better))
        )
        return similar_items(catalogue, items, k, filters, on)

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
            topics: Your own names; or a TOML file or a dict that renames, merges, adds and hides topics; or
                ``"auto"`` to have them all found. By default, the last such choice holds.
            encoder: A pretrained sentence encoder's name or folder, or ``"none"`` for the shop's own vectors.
            like: A model folder whose names and choice to keep, if this model has no topics yet.
        """
        earlier = self.auxiliary.learned(OpinionReader) or (like and saved_reader(Path(like).expanduser()))
        plan = None if topics is None else TopicPlan.parse(topics)
        reader = learn_reader(
            self.history.reviews, self.settings.seed, plan, encoder, earlier or None, Progress(progress)
        )
        self.auxiliary.put(reader)
        return self

    def topics(self, items: Any = None, *, by: str | None = None, where: Where | None = None) -> pl.DataFrame:
        """Say what customers say about each topic, the most discussed first.

        Args:
            items: One id or several. By default, the whole shop is one group, whose ``item`` is null.
            by: ``"item"`` for every item, or an attribute such as ``"brand"``, which then replaces ``item``.
            where: Only the items with these attributes, as in ``{"brand": "Acme"}``.

        Returns:
            ``item``, ``topic`` and its ``words``; the ``reviews`` that speak of it, and how many are
            ``positive`` and ``negative``; ``stars_lost`` to the complaint; a ``praise`` and a ``complaint``
            quotation; the 90% interval ``stars_lost_low`` to ``stars_lost_high``; the ``complaint_words``;
            and the group's ``all_reviews`` and ``gifted`` ones.
        """
        return topics(
            self.opinion_reader, self.history, None if items is None else as_series(items), by, where
        )

    def opinions(self, texts: Any = None, **options: Any) -> pl.DataFrame:
        """List each clause: ``row``, ``start``, ``end``, ``topic`` or null, ``sentiment`` and ``text``.

        ``texts`` is a string or a list of them, or a ``Path`` or a table with a ``text`` column, which takes
        the options ``columns`` and ``encoding``. By default they are the known reviews, and each clause also
        has its review's ``item`` and ``review_id``, and the ``field`` that it is in: ``title`` or ``text``.
        """
        if texts is None:
            return opinions_of_reviews(self.opinion_reader, self.history)
        return opinions_of_texts(self.opinion_reader, read_texts(texts, **options))

    def search(self, query: str, *, where: Where | None = None) -> pl.DataFrame:
        """Find the items whose reviews talk about something, in any form of its words or in near synonyms.

        A row per item, with the most first: ``item``, ``reviews``, ``positive``, ``negative`` and a
        ``quote``.
        """
        return search(self.opinion_reader, self.history, query, where)

    def alerts(
        self, since: Any = None, *, where: Where | None = None, watch: Watch | None = None
    ) -> pl.DataFrame:
        """Say what needs attention, the most urgent first. docs/alerts.md describes every column.

        Args:
            since: What began on or after this day is ``new``. By default, it is the reviews' last week.
            where: Only the alerts of items with these attributes.
            watch: More phrases to watch, or a dict or TOML file that edits the watched concerns.

        Returns:
            ``item``, which is null for a brand or the shop; ``kind`` (``rating_drop``, ``complaint``,
            ``watched`` or ``burst``); ``topic`` and ``words``; the ``time`` of the change, with
            ``rating_before``, ``rating_after`` and ``stars_lost``; ``status`` (``new``, ``ongoing`` or
            ``resolved``); a ``quote``; and the whole alert in one sentence, as ``summary``.
        """
        reader = self.opinion_reader if self.history.reviews.has_text else None
        return alerts(reader, self.history, since, where, watch)

    def drift(self, items: Any = None) -> pl.DataFrame:
        """Find changes in what the reviews of some items, or of all, talk about, the strongest first.

        A row per word or phrase: ``item``, ``word``, ``direction`` (``up`` or ``down``), ``time``,
        ``strength`` (-log10 p), ``rating_before`` and ``rating_after``; the ``share_before`` and
        ``share_after`` of reviews that use it, and their ``rating_with_word``; and ``change``, a number
        that words which moved together share. False alarms are controlled over the items asked about.
        """
        from reviewrec.insights.drift.change_points import find_changes

        items = None if items is None else as_series(items)
        return as_given(find_changes(self.history, known_items(self.history.reviews, items)), items)

    def explain(self, user: Any, item: Any, time: Any = None, *, k: int = 3) -> Explanation:
        """Say why ``predict`` gives this pair its rating, and why ``recommend`` lists the item or not.

        The explanation has parts that add up to the rating, up to ``k`` reviews on each side that weighed
        most, and their telling words. It shows as HTML in a notebook; see ``to_dict``.
        """
        self.require_causal("explain a prediction")
        history, asked = self.history, {"user": user, "item": item, "time": time}
        lexicon = self.lexicon if self._reads_text else None
        effects = self.predictor.catalogue_effects
        why = explain(history, asked, k, self._checked_predict, effects, self._inquiry, lexicon)
        if time is not None:
            return why
        return replace(why, listing=listing(self.catalogue, self.rate, user, item, why.prediction))

    def useful(
        self,
        items: Any = None,
        k: int = 3,
        *,
        by: Ranking = "merit",
        stars: Any = None,
        topic: str | None = None,
        pair: bool = False,
    ) -> pl.DataFrame:
        """List the ``k`` most useful reviews of one item, of several, or of all.

        The columns are ``item``, ``rank``, ``user``, ``score`` and ``text``, then ``title``, ``rating``,
        ``time`` and ``helpful``.

        ``merit`` is learned from helpful votes and corrected for time on show; without votes it is length.
        ``expected`` is the votes that such a review would have by now. ``attention`` is MAHR's.

        ``stars`` keeps the reviews with that rating, or one of a list, and ``topic`` those that speak of it.
        ``pair`` gives the best favourable and the best critical review instead, with their ``side``.
        """
        return useful(
            self.history,
            items,
            k,
            by,
            lambda: self.auxiliary.get(HelpfulnessModel),
            lambda: self.attention_reader,
            Narrowing(stars, topic, pair),
            lambda: self.opinion_reader,
        )

    def timelines(self, item: Any, words: Sequence[str] | None = None) -> dict[str, Any]:
        """Follow one item through time, in JSON values: its ratings, volume, words, changes and quotations.

        By default the words are those that changed, then its complaints and its praise. ``words`` names
        others to follow. docs/explanations.md lists the keys.
        """
        from reviewrec.insights.drift.timelines import timelines

        return timelines(self, item, words)

    def knowing(self, reviews: Reviews | History) -> Self:
        """Give a model with these weights that knows other reviews: the known ones, and then any new ones.

        This one stays as it is.
        """
        model = copy.copy(self)
        model._history = reviews if isinstance(reviews, History) else History(reviews, self.history.rule)
        return model

    def add(self, reviews: Any, *, complete: bool = False, confirm: bool = False, **options: Any) -> Account:
        """Take in new and changed reviews with no training, and say what became of each row.

        A newer version of a known review replaces it, and one that is marked as spam, unpublished or deleted
        is removed. Items' attributes among the columns fill the catalogue's blanks. Orders are not taken in.
        Only ``save`` changes a folder.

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

        What ``items`` does not mention stays. Only ``save`` changes a folder.

        Args:
            complete: This is the whole catalogue, so the products that it lacks are discontinued.
            confirm: Go ahead even if those are over half, or if no product is a known one.
        """
        newer, counts = refreshed(self.history.reviews, items, complete, confirm, encoding)
        self.__dict__ = self.revised(apply(Changes(), newer)).__dict__
        return counts

    def remove(self, review: Any) -> int:
        """Remove the review with this ``review_id`` for good, and say how many rows that was.

        What the weights have learned from it stays until the next training. Only ``save`` changes a folder.
        """
        return self._change(Changes(tombstones=removal_of(review, self.history.reviews)))

    def forget(self, user: Any) -> int:
        """Erase the reviews, orders and id of the person with this id or address, and count the reviews.

        What the weights have learned from them stays until the next training. Only ``save`` changes a folder.
        """
        return self._change(Changes(tombstones=erasure_of(user, self.history.reviews)))

    def reviews_by(self, user: Any) -> pl.DataFrame:
        """List a user's known reviews, under the id or address as given, each with a ``review_id``."""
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
                model._load(own | blanked | self.predictor.review_arrays(model.history))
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
        """Learn now what lists, explanations and useful reviews would on first use, as ``save`` does."""
        self.auxiliary.get(HelpfulnessModel)
        if self.has_ratings:
            _ = self.lexicon, self.causal and self._ranker

    def save(self, path: str | PathLike[str], *, topics: bool = True) -> None:
        """Write a folder that ``load`` needs nothing beside. A model already there is replaced atomically.

        What was added to that folder, changed in it, or removed or erased from it, stays so. Unless it has
        them or ``topics`` is false, the model first learns topics like that folder's.
        """
        path = Path(path).expanduser()
        folder.check_target(path)
        if topics and not self.has_topics and self.history.reviews.has_text:
            self.learn_topics(like=path)
        self.prepare()
        with folder.locked(path):
            revision, position = folder.with_changes(path, self.history.reviews)
            folder.write(path, self.revised(revision).to_contents(position))

    def to_contents(self, position: journal.JournalPosition) -> folder.SavedModel:
        """Give all that a folder holds of the model, which has taken in its journal up to a position."""
        description = self.describe() | {"fitted": self.auxiliary.extent}
        arrays = self._weights() | self.auxiliary.to_arrays()
        arrays |= self.predictor.review_arrays(self.history) if self.has_ratings else {}
        return folder.SavedModel(description, arrays, self.history.reviews, position)

    @classmethod
    def from_contents(cls, contents: folder.SavedModel, device: str) -> Self:
        """Make the model that ``to_contents`` gave."""
        description = contents.description
        model = cls(device=device, **description["settings"])
        model._fingerprint, model.scores = description["fingerprint"], description["scores"]
        model.epochs = [Epoch(**epoch) for epoch in description["epochs"]]
        model._history = History(contents.reviews, description["history"])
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

    def _reader_for(self, reasons: bool) -> OpinionReader | None:
        """Give the reader of topics, if reasons are asked for and there is any text."""
        is_needed = reasons and (self.has_topics or self.history.reviews.has_text)
        return self.opinion_reader if is_needed else None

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
        return type(self)._predict is not Model._predict

    # A model of your own overrides the methods below. They stand for ``Predictor``'s ``fit``, ``refit``,
    # ``predict``, ``attributor``, ``to_arrays`` and ``load_arrays``.

    def _learn(self, history: History, validation: Validation, progress: Progress) -> np.ndarray | None:
        predictions = self.predictor.fit(history, validation, progress)
        return None if self._overrides_predict else predictions

    def _take_in(self, history: History) -> None:
        self.predictor.refit(history)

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
