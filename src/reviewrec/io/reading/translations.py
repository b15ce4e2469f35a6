"""Find the rows that repeat a review in another language, as a site with several languages lists them."""

import polars as pl

from reviewrec.io.reading.roles import Columns
from reviewrec.io.reading.words import plain

_LANGUAGE = ("lang", "language", "langue", "locale", "idioma", "sprache", "lingua")


def _names_language(name: str) -> bool:
    return name.removeprefix("review").removesuffix("code").removesuffix("id") in _LANGUAGE


def are_translations(rows: pl.DataFrame, columns: Columns) -> pl.Series | None:
    """Mark all but the first language of each review, if the table has most reviews in several.

    Namesakes may agree on an item and a rating by chance, but not in most rows.
    """
    named = (each for each in columns.unused if _names_language(plain(each.name)))
    languages = next((each for each in named if not each.dtype.is_nested() and each.dtype != pl.Object), None)
    if languages is None or languages.n_unique() < 2:
        return None
    review, language, is_signed = ("user", "item", "rating", "time"), pl.col("language"), ~pl.col("anonymous")
    marks = rows.select(*review, "anonymous", language=languages).select(
        is_later=(language != language.first().over(review)).fill_null(False),
        has_several=language.drop_nulls().n_unique().over(review) > 1,
        is_signed=is_signed,
    )
    signed = marks.filter("is_signed")
    return marks["is_later"] if 2 * signed["has_several"].sum() > len(signed) else None
