"""This scan statistic tests whether a term's mentions lie too early or too late for a random order.

Of an item's n reviews, K mention the term. A rise is best shown by a cut just before a mention, so there are
K cuts to try, each with Fisher's exact test, and K more for a fall. The cuts of all terms share the item's
error budget (a weighted Bonferroni bound). No weight depends on the order of the reviews.
"""

import math

import numpy as np
import polars as pl

from reviewrec.insights.drift.item_batches import ItemBatch
from reviewrec.insights.drift.mentions import starts_of_runs
from reviewrec.kernels.jit import kernel

MIN_SUPPORT = 5
"""At least this many reviews must mention a term on the side of the cut where it is commoner."""
MIN_OTHER_SIDE = 10
"""At least this many reviews must lie on the other side."""
_MOST_LIFT, _MOST_COUNT = 30, 20


def scan(batch: ItemBatch, days: np.ndarray, level: float) -> pl.DataFrame:
    """Find the terms whose best cut is significant at ``level``, given the day of each of ``batch.rows``.

    The result has the columns of ``TermRanges``; ``cut``, the first review after the change; ``surprisal``,
    -ln p; and ``penalty``, the multiple-testing correction that has been taken off that.
    """
    term_ranges = batch.term_ranges.take(batch.term_ranges.end - batch.term_ranges.start >= MIN_SUPPORT)
    # Most of the budget goes to terms that are the item's own, and frequent enough to show anything.
    weights = (
        term_ranges.lift.clip(1, _MOST_LIFT)
        * (term_ranges.end - term_ranges.start).clip(max=_MOST_COUNT) ** 2
    )
    shares = weights / np.bincount(term_ranges.item, weights)[term_ranges.item]

    sizes = np.diff(batch.offsets)
    day_starts = np.union1d(starts_of_runs(days), batch.offsets)
    day_bounds = np.repeat(np.c_[day_starts[:-1], day_starts[1:]], np.diff(day_starts), axis=0)
    log_factorials = np.r_[0, np.log(np.arange(1, sizes.max() + 1)).cumsum()]
    cut, surprisal, penalty = _best_cuts(
        batch.mentions.reviews,
        term_ranges.start,
        term_ranges.end,
        term_ranges.item,
        batch.offsets,
        day_bounds,
        log_factorials,
    )
    penalty -= np.log(shares)
    found = pl.DataFrame(
        term_ranges._asdict() | {"cut": cut, "surprisal": surprisal - penalty, "penalty": penalty}
    )
    return found.filter(pl.col("surprisal") >= -math.log(level))


@kernel
def _best_cuts(
    reviews: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    items: np.ndarray,
    offsets: np.ndarray,
    day_bounds: np.ndarray,
    log_factorials: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find each term's best cut between two days, its -ln p, and -ln of its share of the term's budget.

    The cut that leaves j - 1 mentions on the sparse side has a share in proportion to 1 / j: a term that is
    wholly new, or wholly gone, is the likeliest kind of news.
    """
    cuts, surprisals, penalties = (
        np.zeros(len(starts), np.int64),
        np.zeros(len(starts)),
        np.zeros(len(starts)),
    )
    for term in range(len(starts)):
        first, last, total = offsets[items[term]], offsets[items[term] + 1], ends[term] - starts[term]
        both_ways = math.log(2 * (math.log(total) + 0.5773 + 0.5 / total))  # bounds the harmonic sum
        for j in range(1, total - MIN_SUPPORT + 2):
            penalty = both_ways + log_factorials[j] - log_factorials[j - 1]
            for rising in (True, False):
                cut = (
                    day_bounds[reviews[starts[term] + j - 1], 0]
                    if rising
                    else day_bounds[reviews[ends[term] - j], 1]
                )
                dense = last - cut if rising else cut - first
                if last - first - dense >= MIN_OTHER_SIDE:
                    surprisal = _tail(total - j + 1, total, dense, last - first, log_factorials)
                    if surprisal - penalty > surprisals[term] - penalties[term]:
                        cuts[term], surprisals[term], penalties[term] = cut, surprisal, penalty
    return cuts, surprisals, penalties


@kernel
def _tail(hits: int, total: int, drawn: int, size: int, log_factorials: np.ndarray) -> float:
    """Bound the hypergeometric tail tightly, and return -ln of the bound.

    The tail is P(``hits`` or more of ``total`` marked are among ``drawn`` of ``size``).
    """
    if hits * size <= total * drawn:
        return 0.0
    f, rest = log_factorials, size - total - drawn + hits
    exactly = f[total] + f[size - total] + f[drawn] + f[size - drawn] - f[size]
    exactly -= f[hits] + f[total - hits] + f[drawn - hits] + f[rest]
    # Each further term of the tail is smaller than the one before by at least this ratio.
    ratio = (total - hits) * (drawn - hits) / ((hits + 1) * (rest + 1))
    return math.log1p(-ratio) - exactly
