"""What was planted in a synthetic sample, in the sample's own ids."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from reviewrec.data.synthetic import phrases
from reviewrec.data.synthetic.opinions import Opinions
from reviewrec.data.synthetic.sentences import MOODS, NEUTRAL, adjectives
from reviewrec.data.synthetic.shop import CHANGE_DATE, CHANGED_ITEM, Shop, softmax


@dataclass(frozen=True)
class Change:
    """A well-reviewed item whose complaints change, and whose rating drops, from ``date`` on."""

    item: str
    date: date
    words_before: tuple[str, ...]
    words_after: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Truth:
    """The planted truth. Where there is drift, ``users`` and ``items`` hold the centres of the swings.

    Attributes:
        users: ``user``, ``generosity`` in stars, and a column per aspect: tastes, which add up to 1.
        items: ``item``, ``name``, ``quality`` in stars, and a column per aspect, whose mean it is.
        reviews: Row for row with the reviews: ``useful``; ``expected``, the rating before noise, rounding
            and clipping; the item's ``quality`` then; and ``focus``, the aspect that the user cared most
            about then.
        aspects: Each aspect's name, and the nouns that mark a sentence as being about it.
        positive_words: The telling words of praise, as ``negative_words`` are of blame.
    """

    users: pl.DataFrame
    items: pl.DataFrame
    reviews: pl.DataFrame
    aspects: dict[str, tuple[str, ...]]
    positive_words: tuple[str, ...]
    negative_words: tuple[str, ...]
    change: Change


def review_truth(opinions: Opinions) -> pl.DataFrame:
    """Rows of ``Truth.reviews``."""
    names = list(phrases.ASPECTS)
    return pl.DataFrame(
        {
            "useful": opinions.useful,
            "expected": opinions.expected,
            "quality": opinions.quality.mean(axis=1),
            "focus": pl.Series(names, dtype=pl.Enum(names)).gather(opinions.tastes.argmax(axis=1)),
        }
    )


def gather_truth(shop: Shop, user_ids: pl.Series, item_names: pl.DataFrame, reviews: pl.DataFrame) -> Truth:
    tastes, quality = softmax(shop.interest.centre), shop.quality.centre
    return Truth(
        users=pl.DataFrame({"user": user_ids, "generosity": shop.generosity, **_by_aspect(tastes)}),
        items=item_names.with_columns(quality=quality.mean(axis=1), **_by_aspect(quality)),
        reviews=reviews,
        aspects={name: aspect.subjects for name, aspect in phrases.ASPECTS.items()},
        positive_words=_telling_words(MOODS[NEUTRAL + 1 :]),
        negative_words=_telling_words(MOODS[:NEUTRAL]),
        change=Change(
            item_names["item"][CHANGED_ITEM],
            CHANGE_DATE,
            phrases.OLD_COMPLAINT_WORDS,
            phrases.NEW_COMPLAINT_WORDS,
        ),
    )


def _by_aspect(values: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(phrases.ASPECTS, values.T, strict=True))


def _telling_words(moods: range) -> tuple[str, ...]:
    aspects = phrases.ASPECTS.values()
    return tuple(word for aspect in aspects for mood in moods for word in adjectives(aspect, mood))
