"""Group the sizes and colours of one product into a family, as the connected components of three links.

Items are linked by a parent column of the catalogue, by the reviews that they share, and, where there is no
parent column, by names that differ only in size.
"""

import numpy as np
import polars as pl

from reviewrec.data.attribute_roles import columns_for
from reviewrec.data.codes import UNKNOWN, Ids, pair_keys
from reviewrec.data.memo import while_alive
from reviewrec.data.reviews import Reviews

SIZE_WORDS = (
    r"(?i)\b(mini|jumbo|refill|(travel|value|full|trial|deluxe|family)[ -]sized?|limited edition"
    r"|[0-9]+([.,][0-9]+)? ?(ml|cl|l|g|kg|oz|fl\.? ?oz|lb|ct)|pack of [0-9]+|[0-9]+[ -]?pack)\b"
)
_NO_PARENT = r"^(0(\.0+)?|.*E\+[0-9]+)$"  # a placeholder, or an id that a spreadsheet has rounded
_FEWEST_SHARED = 2  # one person may paste a review under two products
_LARGEST_USUAL_FAMILY = 50  # a column whose groups are mostly larger holds categories
_MOST_NAMESAKES = 200  # a word in more of a brand's names than this finds no likely twin
_CONTAINED, _OVERLAP = 0.8, 0.3


def families_of(reviews: Reviews, items: Ids) -> np.ndarray:
    """Give each of some items the lowest code in its family."""
    listed = listed_families(reviews.item_names, reviews.attributes)
    codes, labels = items.lookup(listed["item"]), listed["family"].to_numpy()
    codes, labels = codes[codes != UNKNOWN], labels[codes != UNKNOWN]
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    shared = _sharing_reviews(reviews)
    shared = items.lookup(reviews.ids["item"].names[shared.ravel()]).reshape(2, -1)
    links = np.hstack([[codes, codes[first][inverse]], shared[:, (shared != UNKNOWN).all(axis=0)]])
    return _components(links, len(items))


@while_alive
def listed_families(names: pl.DataFrame, attributes: pl.DataFrame) -> pl.DataFrame:
    """Give the ``item`` and a number for the ``family`` of those that the catalogue links to another."""
    links = _by_parent(attributes)
    if links.is_empty():
        links = _by_name(names, attributes)
    linked = Ids(pl.concat([links["item"], links["other"]]))
    return pl.DataFrame(
        {"item": linked.names, "family": _components(linked.codes.reshape(2, -1), len(linked))}
    )


def _sharing_reviews(reviews: Reviews) -> np.ndarray:
    """Give the pairs of item codes ``[2, P]`` that share at least half of the smaller one's reviews."""
    copies, items = reviews.copies, reviews.ids["item"].codes
    rows = np.flatnonzero(copies.is_copy & ~copies.is_repeat & ~copies.stock)
    if not len(rows):
        return np.zeros((2, 0), np.int64)
    pairs = np.sort([items[rows], items[copies.original[rows]]], axis=0)
    _, first, shared = np.unique(pair_keys(*pairs), return_index=True, return_counts=True)
    smaller = np.bincount(items, ~copies.is_repeat)[pairs[:, first]].min(axis=0)
    return pairs[:, first[(shared >= _FEWEST_SHARED) & (2 * shared >= smaller)]]


def _by_parent(attributes: pl.DataFrame) -> pl.DataFrame:
    """Link each item to its parent's id, which may be an item itself."""
    links = [pl.DataFrame(schema={"item": pl.String, "other": pl.String})]
    for name in columns_for(attributes, "parent"):
        parents = (
            attributes[name].str.replace(_NO_PARENT, "").str.replace_all(r"^id:|\.0+$", "").replace("", None)
        )
        link = pl.DataFrame({"item": attributes["item"], "other": parents}).drop_nulls()
        is_item = pl.col("other").is_in(attributes["item"].implode()) & (pl.col("other") != pl.col("item"))
        link = link.filter(
            pl.col("other").is_duplicated()
            | (is_item & pl.lit("parent" in name.lower() or name == "variant_of"))
        )
        if len(link) <= _LARGEST_USUAL_FAMILY * link["other"].n_unique():
            links.append(link)
    return pl.concat(links)


def _by_name(names: pl.DataFrame, attributes: pl.DataFrame) -> pl.DataFrame:
    """Link a brand's items whose names are the same but for size, and each size to the likeliest original."""
    brands = attributes.select(
        "item", brand=next(iter(columns_for(attributes, "brand")), pl.lit(None, pl.String))
    )
    words = (
        pl.col("name").str.replace_all(SIZE_WORDS, " ").str.to_lowercase().str.extract_all(r"[\p{L}\p{N}]+")
    )
    table = (
        names.join(brands, on="item", how="left", maintain_order="left")
        .with_columns(pl.col("brand").fill_null(""), sized=pl.col("name").str.contains(SIZE_WORDS))
        .filter((pl.col("brand") != "") | pl.col("sized").any())
        .with_columns(words=words.list.unique(maintain_order=True))
        .with_columns(length=pl.col("words").list.len(), plain=pl.col("words").list.join(" "))
        .filter(pl.col("length") > 0)
    )
    # Without a brand, two things of one name are as likely to be two films or two hotels.
    same = table.filter((pl.col("brand") != "") | pl.col("sized").any().over("brand", "plain")).select(
        "item", other=pl.col("item").first().over("brand", "plain")
    )
    alone = pl.col("sized").all().over("brand", "plain")
    each = table.filter(pl.col("brand") != "").select(
        "item", "brand", "words", "length", "sized", alone=alone
    )
    each = each.explode("words").filter(pl.len().over("brand", "words") <= _MOST_NAMESAKES)
    overlap = pl.col("len") / (pl.col("length") + pl.col("length_right") - pl.col("len"))
    near = (
        each.filter("alone")
        .join(each.filter(~pl.col("sized")), on=["brand", "words"])
        .group_by("item", "length", "length_right", other="item_right")
        .len()
        .filter(
            pl.col("len") >= _CONTAINED * pl.min_horizontal("length", "length_right"), overlap >= _OVERLAP
        )
        .sort("len", overlap, "other", "item")
        .unique("item", keep="last", maintain_order=True)
    )
    return pl.concat([same.filter(pl.col("item") != pl.col("other")), near.select("item", "other")])


def _components(links: np.ndarray, size: int) -> np.ndarray:
    """Label each of so many nodes with the lowest one that the ``links [2, L]`` connect it to."""
    labels = np.arange(size)
    while ((ends := labels[links])[0] != ends[1]).any():
        np.minimum.at(labels, ends.max(axis=0), ends.min(axis=0))
        while ((further := labels[labels]) != labels).any():
            labels = further
    return labels
