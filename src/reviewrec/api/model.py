"""This module holds the documented ``Model`` class, with a method for each question that it answers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import polars as pl

from reviewrec.api.model_base import ModelBase, S
from reviewrec.data.attributes import Where
from reviewrec.data.ids import is_plain
from reviewrec.data.tombstones import now
from reviewrec.explain.explainer import explain
from reviewrec.explain.explanation import Explanation
from reviewrec.features.opinions.lookup import topic_number
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.insights.alerts.watch_list import Watch, WatchList
from reviewrec.insights.helpfulness import HelpfulnessModel
from reviewrec.insights.item_lookup import as_given, known_items
from reviewrec.insights.topics.clauses import opinions_of_reviews, opinions_of_texts
from reviewrec.insights.topics.search import search
from reviewrec.insights.topics.summary import topics
from reviewrec.insights.useful_reviews import Narrowing, Ranking, useful
from reviewrec.io.reading.free_texts import read_texts
from reviewrec.io.reading.sources import as_series
from reviewrec.io.reading.visitors import read_visitor
from reviewrec.recommend import top_k
from reviewrec.recommend.catalogue import Catalogue, catalogue_of
from reviewrec.recommend.eligibility import Filters
from reviewrec.recommend.listing import listing
from reviewrec.recommend.similar import Better, similar_items


class Model(ModelBase[S]):
    """A model predicts ratings from the reviews that it knows. It takes ``device`` and its settings.

    A built-in model hands its work to a ``Predictor``. A model of your own declares ``name``, ``Settings``
    and ``needs``, and writes ``_learn`` and ``_predict``, and ``_arrays`` and ``_restore`` if it has weights.
    It must read the known reviews from the ``History`` that it is handed, since reviews are added after
    training.

    Attributes:
        settings: The checked settings.
        scores: The error on the held-out reviews, from before they were taken in.
        epochs: The figures of each training epoch, if the model trains in epochs.
        predictor: The weights that predict ratings.
    """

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
        """List the ``k`` items that each user is likeliest to pick and like, among those new to them.

        Args:
            users: One id, a list of ids, a table or a ``Path``. By default, every known user.
            allow: List only these items. They are given in the same ways as ``users``.
            exclude: Never list these items, or their other sizes and colours.
            where: Only items with these attributes, as in ``{"brand": "Acme", "price": "..30"}``.
            floor: List no item whose mean rating or predicted rating is below this. On a scale of five
                stars, the defaults are 3 for the mean and 2.5 for the prediction.
            unavailable: Also list items that are out of stock or discontinued.
            orders: More purchases, with user, item and optionally time, for this call only.
            variety: From 0, for the likeliest picks, to 1, for more varied and less popular items.
            reasons: Add a one-line ``reason``, and its parts in columns such as ``reason_topic``.

        Returns:
            ``user``, ``rank``, ``item``, ``score`` and ``prediction``; ``fallback``, true where nothing is
            known of the user; and the item's ``name``, if the reviews came with names.
        """
        self.require_causal("recommend")
        filters = Filters(allow, exclude, where, floor, unavailable)
        asked = top_k.RecommendOptions(k, filters, orders, variety, reasons, self._reader_for(reasons))
        return top_k.for_users(self.catalogue, self.rate, users, asked)

    def recommend_rows(self, users: list[str], k: int) -> list[dict[str, Any]]:
        """Give ``recommend(users, k).to_dicts()`` for a few users, sooner."""
        if not (self.causal and all(map(is_plain, users))):
            return self.recommend(users, k).to_dicts()
        return top_k.rows_for_users(self.catalogue, self.rate, users, k)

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
        """Recommend to a visitor who is known only by the given reviews, which are not stored.

        ``reviews`` have item, rating and optionally time and text. ``orders`` are the items that the visitor
        has bought. The options are ``columns``, ``day_first`` and ``encoding``, as in ``read_reviews``. The
        result is that of ``recommend``, without the column ``user``.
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

        The columns are ``item``, ``rank``, ``similar_item``, ``score`` and, if the items have names,
        the similar item's ``name``. With a topic as ``better``, only alternatives that do better on that
        topic are listed, with their counts of reviews on it.
        """
        catalogue, filters = self.catalogue, Filters(allow, exclude, where, floor, unavailable)
        on = (
            None if better is None else Better(self.opinion_reader, topic_number(self.opinion_reader, better))
        )
        return similar_items(catalogue, items, k, filters, on)

    def topics(self, items: Any = None, *, by: str | None = None, where: Where | None = None) -> pl.DataFrame:
        """Say what customers say about each topic, the most discussed first.

        Args:
            items: One id or several. By default, the whole shop is one group, whose ``item`` is null.
            by: Group by ``"item"``, or by an attribute such as ``"brand"``, whose column replaces ``item``.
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

        There is a row per item, and those with the most matching reviews come first. The columns are
        ``item``, ``reviews``, ``positive``, ``negative`` and ``quote``.
        """
        return search(self.opinion_reader, self.history, query, where)

    def alerts(
        self, since: Any = None, *, where: Where | None = None, watch: Watch | None = None
    ) -> pl.DataFrame:
        """Say what needs attention, the most urgent first. docs/alerts.md describes every column.

        Args:
            since: Alerts that began on or after this day are ``new``. By default, those of the last week of
                reviews are.
            where: Only the alerts of items with these attributes.
            watch: Edits to the watch list for this call alone, as ``watch`` takes them.

        Returns:
            ``item``, which is null for a brand or the shop; ``kind`` (``rating_drop``, ``complaint``,
            ``watched`` or ``burst``); ``topic`` and ``words``; the ``time`` of the change, with
            ``rating_before``, ``rating_after`` and ``stars_lost``; ``status`` (``new``, ``ongoing`` or
            ``resolved``); a ``quote``; and the whole alert in one sentence, as ``summary``.
        """
        from reviewrec.insights.alerts.table import alerts

        reader = self.opinion_reader if self.history.reviews.has_text else None
        return alerts(reader, self.history, since, where, self.watch_list.edited(watch))

    @property
    def watch_list(self) -> WatchList:
        """The watch list has the concerns of which one report is enough for an alert."""
        return WatchList(self._watched.get("edits", {}))

    def watch(self, edits: Watch) -> Self:
        """Edit the watch list, with more phrases or a dict or TOML file of concerns. ``save`` keeps it."""
        self._watched = {"edits": self.watch_list.edited(edits).edits, "time": now().isoformat()}
        return self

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
        most, and the words in them that mattered. It shows as HTML in a notebook, and ``to_dict``
        gives it as JSON values.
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

        ``by`` chooses the score. ``merit`` is learned from helpful votes, allowing for how long each review
        has been shown; in a shop with no votes it is the review's length. ``expected`` is the number of votes
        that such a review would have by now. ``attention`` is MAHR's review attention.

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
        others to follow.

        Returns:
            The ``item``, ``name``, ``reviews`` and ``rating``; up to 24 ``periods`` with about as many
            reviews each; ``changes``, with quotations from ``before`` and ``after``; its costliest and most
            praised topics, as ``complaints`` and ``praise``; typical ``unhappy`` and ``happy`` reviews; and
            the followed ``words``, by period.
        """
        from reviewrec.insights.drift.timelines import timelines

        return timelines(self, item, words)

    def _reader_for(self, reasons: bool) -> OpinionReader | None:
        """Give the reader of topics, if reasons are asked for and there is any text."""
        is_needed = reasons and (self.has_topics or self.history.reviews.has_text)
        return self.opinion_reader if is_needed else None
