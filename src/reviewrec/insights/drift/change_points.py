"""This module detects change points in the terms of items' reviews, at a controlled false discovery rate."""

import math

import numpy as np
import polars as pl

from reviewrec.data.history import History
from reviewrec.data.reviews import Reviews
from reviewrec.errors import DataError
from reviewrec.insights.drift.confounders import (
    BeforeAfterCounts,
    adjusted_surprisal,
    change_by_length,
    change_in_shop,
)
from reviewrec.insights.drift.empty_terms import is_news
from reviewrec.insights.drift.item_batches import ItemBatch, map_batches
from reviewrec.insights.drift.mentions import words_of
from reviewrec.insights.drift.scan_statistic import MIN_OTHER_SIDE, MIN_SUPPORT, scan
from reviewrec.text.vocabulary import UNKNOWN_WORD

LEVEL = 0.05
MIN_REVIEWS = MIN_SUPPORT + MIN_OTHER_SIDE
_MIN_ODDS_RATIO, _MIN_CHANGE = 2.5, 0.01
# Among thousands of items, a lone change would need overwhelming evidence. One this strong is listed anyway,
# at the price of so many false items per scan on average.
_STRONG, _MAX_FALSE_ITEMS = 3.0, 0.5
_MOST_CANDIDATES = 300
_NEARLY_AS_STRONG = 0.7
_MOST_WEIGHT = 200  # reviews: an item with more needs no larger part of the catalogue's error budget
_SAME_CHANGE = 0.1  # of an item's reviews: cuts that lie closer belong to one change

SCHEMA = pl.Schema(
    {
        "item": pl.String(),
        "word": pl.String(),
        "direction": pl.String(),
        "time": pl.Date(),
        "strength": pl.Float64(),
        "rating_before": pl.Float64(),
        "rating_after": pl.Float64(),
        "share_before": pl.Float64(),
        "share_after": pl.Float64(),
        "rating_with_word": pl.Float64(),
        "change": pl.Int64(),
    }
)


def find_changes(history: History, codes: np.ndarray) -> pl.DataFrame:
    """Find the terms that rose or fell in some items' reviews, strongest first, as a ``SCHEMA`` table."""
    if missing := missing_input(history.reviews):
        raise DataError(
            f"Drift needs review {missing}, and these reviews have none. "
            f"Name the {missing.rstrip('s')} column and train again."
        )
    names = history.reviews.ids["item"].names

    def test(batch: ItemBatch) -> list[tuple[pl.DataFrame, list[pl.DataFrame]]]:
        weights = np.diff(batch.offsets).clip(max=_MOST_WEIGHT)
        return [(pl.DataFrame({"item": names[batch.codes], "weight": weights}), _changes_in(history, batch))]

    results = map_batches(test, history, codes, MIN_REVIEWS)
    tables = [table for _, found in results for table in found]
    if not tables:
        return SCHEMA.to_frame()
    table = _benjamini_hochberg(pl.concat(tables), pl.concat(weights for weights, _ in results))
    table = table.sort(-pl.col("strength"), pl.col("word").str.len_chars(), "item", "word")
    first_rows = pl.col("row").min().over("item", "change")
    return table.with_row_index("row").with_columns(change=first_rows.rank("dense")).drop("row").cast(SCHEMA)


def representative_rows(changes: pl.DataFrame) -> pl.DataFrame:
    """Pick one row for each change: its strongest, unless a word that rose is nearly as strong."""
    rising = (pl.col("direction") == "up") & (
        pl.col("strength") >= _NEARLY_AS_STRONG * pl.col("strength").max().over("change")
    )
    return changes.sort("change", ~rising, maintain_order=True).unique(
        "change", keep="first", maintain_order=True
    )


def missing_input(reviews: Reviews) -> str | None:
    """Name what drift detection needs and the reviews lack: "text", "times" or ``None``."""
    return "text" if not reviews.has_text else None if reviews.dated.any() else "times"


def _changes_in(history: History, batch: ItemBatch) -> list[pl.DataFrame]:
    """Return a table for each item of the batch that may have changed, as if it alone were tested."""
    found = scan(batch, history.reviews.days[batch.rows], LEVEL)
    items, starts, ends, cuts = (found[name].to_numpy() for name in ("item", "start", "end", "cut"))
    which, places = batch.mentions.pairs(starts, ends)
    firsts = batch.offsets[items]
    large = _is_large(
        _before_after_counts(which, places - firsts[which], cuts - firsts, np.diff(batch.offsets)[items])
    )
    return [
        _adjust_for_confounders(
            history, batch, candidates.sort("surprisal", descending=True).head(_MOST_CANDIDATES)
        )
        for candidates in found.filter(large).partition_by("item")
    ]


def _benjamini_hochberg(table: pl.DataFrame, weights: pl.DataFrame) -> pl.DataFrame:
    """Apply the weighted Benjamini-Hochberg procedure over items, eased for tiny p in a large catalogue."""
    parts = weights.select("item", part=LEVEL * pl.col("weight") / pl.col("weight").sum())
    table = table.join(parts, on="item").with_columns(needs=10 ** -pl.col("strength") / pl.col("part"))
    needs = table.group_by("item").agg(pl.col("needs").min())["needs"].sort().to_numpy()
    found = np.flatnonzero(needs <= np.arange(1, len(needs) + 1)).max(initial=-1) + 1
    eased = (pl.col("strength") >= _STRONG) & (pl.col("needs") <= _MAX_FALSE_ITEMS / LEVEL)
    return table.filter((pl.col("needs") <= found) | eased).drop("part", "needs")


def _adjust_for_confounders(history: History, batch: ItemBatch, candidates: pl.DataFrame) -> pl.DataFrame:
    """Keep those of one item's candidates that review length and the rest of the shop do not explain."""
    reviews, mentions, item = history.reviews, batch.mentions, candidates["item"][0]
    span = batch.span(item)
    rows, days = batch.rows[span], reviews.days[batch.rows[span]]
    terms, starts, ends, cuts = (candidates[name].to_numpy() for name in ("term", "start", "end", "cut"))
    which, places = mentions.pairs(starts, ends)
    places, cuts = places - span.start, cuts - span.start
    counts = _before_after_counts(which, places, cuts, len(rows))
    in_shop, variance = change_in_shop(history, rows, mentions, terms, cuts)
    # Only what would explain the change counts. A shop that moved the other way makes it no more of one.
    sign = np.sign(counts.change)
    by_length = change_by_length(which, places, mentions.lengths[span], cuts, counts)
    explained = (sign * by_length).clip(0) + (sign * in_shop).clip(0)
    beyond = adjusted_surprisal(counts, sign * explained, variance) - candidates["penalty"].to_numpy()
    surprisal = candidates["surprisal"].to_numpy()
    kept = (beyond >= -math.log(LEVEL)) & (2 * explained <= abs(counts.change))
    kept[kept] = is_news(history, batch, item, terms[kept])
    kept[kept] = _is_not_redundant(terms[kept], surprisal[kept], batch.is_stop_word)

    order = np.flatnonzero(kept)[np.argsort(-surprisal[kept], kind="stable")]
    each = np.split(places, np.cumsum(ends - starts)[:-1])
    cuts[order] = [_posterior_median_cut(each[at], cuts[at], days) for at in order]
    counts = _before_after_counts(which, places, cuts, len(rows))
    dense = (places >= cuts[which]) == (sign[which] > 0)
    before, after = _ratings_around(history, batch.codes[item], days[cuts])
    columns = {
        "item": [reviews.ids["item"].names[int(batch.codes[item])]] * len(terms),
        "word": mentions.spell(terms),
        "direction": np.where(sign > 0, "up", "down"),
        "time": days[cuts].astype("datetime64[D]"),
        "strength": surprisal / math.log(10),
        "rating_before": before,
        "rating_after": after,
        "share_before": counts.hits_before / counts.before,
        "share_after": counts.hits_after / counts.after,
        "rating_with_word": group_means(which[dense], reviews.ratings[rows[places[dense]]], len(terms)),
    }
    table = pl.DataFrame(columns)[order].fill_nan(None)
    return table.with_columns(change=_grouped(cuts[order], _SAME_CHANGE * len(rows))).cast(SCHEMA)


def _before_after_counts(
    which: np.ndarray, places: np.ndarray, cuts: np.ndarray, size: np.ndarray | int
) -> BeforeAfterCounts:
    later = places >= cuts[which]
    return BeforeAfterCounts(cuts.copy(), size - cuts, np.bincount(which, ~later), np.bincount(which, later))


def _is_large(counts: BeforeAfterCounts) -> np.ndarray:
    before, after, hits_before, hits_after = counts
    odds = np.sort([hits_before * (after - hits_after), hits_after * (before - hits_before)], axis=0)
    return (odds[1] >= _MIN_ODDS_RATIO * odds[0]) & (abs(counts.change) >= _MIN_CHANGE)


def _is_not_redundant(terms: np.ndarray, surprisal: np.ndarray, is_stop_word: np.ndarray) -> np.ndarray:
    """Keep a phrase that is nearly as strong as its words; "the lid" only if "lid" is nowhere else."""
    first, second = words_of(terms)
    single = second == UNKNOWN_WORD
    alone = np.zeros(len(is_stop_word))
    alone[first[single]] = surprisal[single]
    padded = ~single & (is_stop_word[first] | is_stop_word[second])
    listed = single | (~padded & (surprisal >= _NEARLY_AS_STRONG * np.maximum(alone[first], alone[second])))
    said = np.setdiff1d(np.r_[first[listed], second[listed]], np.flatnonzero(is_stop_word))
    return listed | (padded & ~np.isin(first, said) & ~np.isin(second, said))


def _posterior_median_cut(places: np.ndarray, cut: int, days: np.ndarray) -> int:
    """Return the cut's posterior median.

    The test's own cut lies right at a mention, so it tends to date a rise too late and a fall too early.
    """
    size, earlier = len(days), places.searchsorted(cut)
    before, after = (earlier + 0.5) / (cut + 1), (len(places) - earlier + 0.5) / (size - cut + 1)
    cuts = np.flatnonzero(np.diff(days)) + 1
    hits = places.searchsorted(cuts)
    likelihood = hits * np.log(before / after) + (cuts - hits) * np.log((1 - before) / (1 - after))
    mass = np.exp(likelihood - likelihood.max()).cumsum()
    return cuts[mass.searchsorted(mass[-1] / 2)]


def _ratings_around(history: History, code: int, days: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of all the item's dated ratings before each day, and from it on."""
    reviews = history.reviews
    rows = history.full_windows("item", np.array([code])).rows
    rows = rows[reviews.dated[rows] & ~np.isnan(reviews.ratings[rows])]
    rows = rows[np.argsort(reviews.days[rows])]
    sums, count = np.r_[0, reviews.ratings[rows].cumsum()], reviews.days[rows].searchsorted(days)
    with np.errstate(invalid="ignore"):
        return sums[count] / count, (sums[-1] - sums[count]) / (len(rows) - count)


def group_means(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Compute each group's mean of the values that are not NaN."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.bincount(groups[known], values[known], count) / np.bincount(groups[known], minlength=count)


def _grouped(cuts: np.ndarray, reach: float) -> np.ndarray:
    """Number the changes: each cut, strongest first, takes the ungrouped ones near it."""
    groups = np.full(len(cuts), -1)
    for at, cut in enumerate(cuts):
        if groups[at] < 0:
            groups[(groups < 0) & (abs(cuts - cut) <= reach)] = at
    return groups
