"""This module judges by the catalogue alone whether one product could stand in for another."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.attribute_roles import columns_for
from reviewrec.data.attributes import as_numbers
from reviewrec.data.catalogue import elements, flattened
from reviewrec.data.codes import Ids, pair_keys
from reviewrec.data.ragged import owners_of, ranges, slices
from reviewrec.features.item_descriptions import ItemDescriptions, TermMatrix
from reviewrec.features.linalg import row_dots, unit, weighted_sums
from reviewrec.recommend.highlights import highlight_columns, stated_purposes
from reviewrec.recommend.product_types import Numbers, ProductTypes, dots

# Each kind of likeness has one weight where the names say nothing of what products are, as the titles of
# films do not, and another where they say much.
_WEIGHTS = {
    "category": (1.5, 1.5),
    "name": (1.5, 0.4),
    "purpose": (0.0, 1.2),
    "uses": (0.0, 2.0),
    "details": (0.5, 0.3),
    "highlights": (0.8, 0.8),
}
_TELLING_NAMES = 0.15, 0.4  # cosines of the labels that names imply with the true ones: nothing, and much
_USES_SIZE, _WORDS_AT_ONCE = 192, 2**14
# Between these ratios of an alternative's price to the item's own, its score is multiplied by these factors.
_PRICE_RATIOS, _PRICE_FACTORS = (1 / 4, 1 / 1.5, 1.3, 2.5), (0.75, 1, 1, 0.8)
_BRAND_PRIOR = 4  # brands, at which a word counts about half
_SAMPLE = 64  # products, from which the usual likeness is estimated
_SHARE_OF_USUAL = 0.77  # of a product's usual likeness to its nearest, which an alternative must reach
_RELIEF = 0.42  # the share of that bar which is waived for a product of the same type
_SETS_SLOPE = 2.0  # how much less of their contents two sets must share, as their likeness rises
_SECOND_BEST = 0.6  # the factor on an alternative that only its category speaks for
_SAME_BRAND, _OTHER_PURPOSE = 0.87, 0.8  # factors on likeness
_SIBLING_RANK, _OTHER_TYPE = 0.7, 0.85  # and on the rank alone
_RELATED, _SYNONYMS = 0.3, 0.8  # cosines of two types
_SOME_CONTENTS, _SAME_CONTENTS, _PEERS = 0.2, 0.4, 0.7  # cosines of two products' contents
_MOST_LEADS = 4
_ALL = slice(None)


class Traits(NamedTuple):
    """These are what the products are, are for and cost, under their numbers.

    Attributes:
        terms: The matrix of each kind of term. ``purpose`` has the names' words that add to the category.
        uses: Unit vectors of the categories and highlights that go with the words of each name. So a
            "Sunscreen Kit" that is filed under gifts is still near the sunscreens.
        contents: The names' words, by how much they tell of a single product, as "Starter" does not.
        brands: Codes, in which a product with no brand has one of its own.
        audiences: What the highlights say that each is for, with a matrix for each lead such as "Best for".
        prices: NaN stands for none.
        weights: The weight of each kind of term, and of the ``uses``.
        least_likeness: The share of a product's own weight that its likeness to an alternative must reach.
    """

    terms: dict[str, TermMatrix]
    uses: np.ndarray
    contents: TermMatrix
    types: ProductTypes
    brands: np.ndarray
    audiences: list[TermMatrix]
    prices: np.ndarray
    weights: dict[str, float]
    least_likeness: float = 0.0

    @classmethod
    def of(
        cls, descriptions: ItemDescriptions, names: pl.Series, attributes: pl.DataFrame, rows: np.ndarray
    ) -> Traits:
        """Describe the products. ``rows`` has the number of each row of the attributes."""
        size = len(descriptions.name.offsets) - 1
        terms = {kind: getattr(descriptions, kind) for kind in ("category", "name", "details")}
        brands = len(descriptions.brand.term_offsets) + np.arange(size)
        brands[descriptions.brand.items] = descriptions.brand.terms
        audiences = []
        for name in highlight_columns(attributes)[:1]:
            places, points = flattened(attributes[name])
            terms["highlights"] = TermMatrix.of(rows[places], Ids(points).codes, size)
            audiences = _audiences(rows[places], points, size)
        labels = _hashed([terms[kind] for kind in ("category", "highlights") if kind in terms], size)
        of_words = _implied_by_words(descriptions.name, brands, labels)
        uses = _implied_by_names(descriptions.name, of_words)
        categories = unit(_hashed([terms["category"]], size))
        terms["purpose"] = _beyond_category(descriptions.name, of_words, categories)
        prices = np.full(size, np.nan)
        for name in columns_for(attributes, "price")[:1]:
            prices[rows] = as_numbers(elements(attributes[name]).list.first()).to_numpy()
        trust = _trust_in_names(descriptions.name, brands, labels)
        weights = {kind: low + trust * (high - low) for kind, (low, high) in _WEIGHTS.items()}
        types, prices = ProductTypes.of(names, brands, categories), np.where(prices > 0, prices, np.nan)
        contents = _contents(descriptions.name, brands, labels * ~types.is_set[:, None])
        traits = cls(terms, uses, contents, types, brands, audiences, prices, weights)
        return traits._replace(least_likeness=trust * _SHARE_OF_USUAL * traits.usual_likeness())

    def likeness(self, own: Numbers, others: Numbers = _ALL) -> np.ndarray:
        """Give the weighted sums of products' cosines. A product's with itself is its own weight."""
        sums = self.weights["uses"] * dots(self.uses, own, others).clip(min=0) ** 2
        for kind, terms in self.terms.items():
            sums += self.weights[kind] * _cosines(terms, own, others)
        return sums

    def likeness_factors(self, likeness: np.ndarray, own: Numbers, others: Numbers = _ALL) -> np.ndarray:
        """Give up to 1 for each other product that could stand in for its own, and 0 for one that could not.

        ``likeness`` is as a share of the own product's weight. Products of one type need less of it if they
        share a category, as two face oils do, or most of what their names say. They are then second best.
        """
        types, cosines = self.types, self.types.cosines(own, others)
        is_same_type, has_set = cosines >= _SYNONYMS, types.is_set[own] | types.is_set[others]
        differences = sum(_disagree(each, own, others) for each in [types.intended, *self.audiences])
        # A brand's products share the name of their line and are bought together, but are made to differ.
        is_sibling, contents = self.brands[own] == self.brands[others], _cosines(self.contents, own, others)
        is_fit = ~is_sibling | (differences == 0)
        is_related = np.where(is_sibling | types.is_set[others], is_same_type, ~(cosines < _RELATED))
        is_fit &= types.is_set[own] | is_related
        # Where no type says what a product is, the rest of the names must.
        are_like_sets = types.is_set[own] & types.is_set[others] & ~(cosines < _RELATED)
        are_like_sets &= types.is_type[types.heads[own]] == types.is_type[types.heads[others]]
        spare = _SETS_SLOPE * (are_like_sets & ~is_sibling) * (likeness - self.least_likeness).clip(min=0)
        is_fit &= contents + spare >= np.where(has_set, _SAME_CONTENTS, _SOME_CONTENTS * np.isnan(cosines))

        differences += _has_terms(types.intended, others) & ~_has_terms(types.intended, own)
        factors = _SAME_BRAND**is_sibling * _OTHER_PURPOSE**differences
        is_rival = (_cosines(self.terms["category"], own, others) > 0.99) & ~is_sibling
        is_peer = is_rival | (contents >= _PEERS)
        is_peer &= is_same_type | (np.isnan(cosines) & (contents >= _SAME_CONTENTS))
        is_peer &= ~has_set & (differences == 0)
        is_near, is_second_best = (
            factors * likeness >= self.least_likeness * share for share in (1, 1 - _RELIEF * is_peer)
        )
        is_other_type = ~is_same_type & ~has_set & types.is_type[types.heads[own]]
        factors *= _SIBLING_RANK**is_sibling * _OTHER_TYPE**is_other_type
        return is_fit * factors * np.where(is_near, 1, _SECOND_BEST * is_second_best)

    def price_factors(self, own: Numbers, others: Numbers) -> np.ndarray:
        """Discount each other product by how far its price is from its own's, down to 0 if too far."""
        ratios = np.nan_to_num(np.log(self.prices[others] / self.prices[own]))
        return np.interp(ratios, np.log(_PRICE_RATIOS), _PRICE_FACTORS, left=0, right=0)

    def could_stand_in(self, own: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Flag the pairs in which the other product is an alternative to the own one."""
        is_fit = self.price_factors(own, others) > 0
        if self.least_likeness:
            sums, weights = self.likeness(np.tile(own, 2), np.append(others, own)).reshape(2, -1)
            is_fit &= self.likeness_factors(sums / weights.clip(min=1e-9), own, others) > 0
        return is_fit

    def usual_likeness(self) -> float:
        """Say how like its nearest a product of this catalogue usually is, from a sample."""
        nearest = []
        for product in np.unique(np.linspace(0, len(self.prices) - 1, _SAMPLE).astype(int)).tolist():
            if (sums := self.likeness(product))[product]:
                nearest.append(np.delete(sums, product).max(initial=0) / sums[product])
        return float(np.median(nearest or [0]))


def _audiences(products: np.ndarray, points: pl.Series, size: int) -> list[TermMatrix]:
    """Give a matrix of the purposes that these products' selling points state after each common lead."""
    stated = stated_purposes(points).with_columns(product=products).drop_nulls()
    leads = sorted(stated.partition_by("lead"), key=len, reverse=True)[:_MOST_LEADS]
    return [TermMatrix.of(each["product"].to_numpy(), Ids(each["purpose"]).codes, size) for each in leads]


def _cosines(terms: TermMatrix, own: Numbers, others: Numbers) -> np.ndarray:
    if isinstance(own, int):
        return terms.cosines(own)[others]
    (first, offsets), (second, other_offsets) = (
        ranges(terms.offsets[:-1][each], terms.offsets[1:][each]) for each in (own, others)
    )
    keys = [
        pair_keys(owners_of(ends), terms.terms[entries])
        for entries, ends in ((first, offsets), (second, other_offsets))
    ]
    places = keys[1].searchsorted(keys[0])
    shared = np.append(keys[1], -1)[places] == keys[0]
    products = terms.weights[first[shared]] * terms.weights[second[places[shared]]]
    return np.bincount(keys[0][shared] >> 32, products, len(offsets) - 1)


def _has_terms(terms: TermMatrix, products: Numbers) -> np.ndarray:
    return terms.offsets[1:][products] > terms.offsets[:-1][products]


def _disagree(terms: TermMatrix, own: Numbers, others: Numbers) -> np.ndarray:
    """Flag the other products that have terms, as their own does, but none in common with it."""
    have_terms = _has_terms(terms, own) & _has_terms(terms, others)
    return have_terms & (_cosines(terms, own, others) == 0) if have_terms.any() else have_terms


def _hashed(kinds: list[TermMatrix], size: int) -> np.ndarray:
    """Give each product's terms as a dense vector, less the mean of all."""
    vectors, taken = np.zeros((size, _USES_SIZE), np.float32), 0
    for terms in kinds:
        np.add.at(vectors, (terms.items, (taken + terms.terms) % _USES_SIZE), terms.weights)
        taken += len(terms.term_offsets) - 1
    return vectors - vectors.mean(axis=0)


def _trust_in_names(names: TermMatrix, brands: np.ndarray, labels: np.ndarray) -> float:
    """Say from 0 to 1 how well the names imply the labels, by learning on half of the products."""
    is_learned = np.random.default_rng(0).random(len(labels)) < 0.5
    of_words = _implied_by_words(names, brands, labels * is_learned[:, None])
    implied = _implied_by_names(names, of_words)
    cosines = row_dots(implied[~is_learned], unit(labels[~is_learned]))
    return float(np.interp(cosines.sum() / max(1, len(cosines)), _TELLING_NAMES, (0, 1)))


def _implied_by_words(names: TermMatrix, brands: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Give each word the mean ``labels`` of the products that have it in their names.

    A word counts for less the fewer brands use it, as one brand's word names a line and not a use.
    """
    _, pair, shared = np.unique(
        pair_keys(names.terms, brands[names.items]), return_inverse=True, return_counts=True
    )
    votes = 1 / shared[pair]  # each brand has one
    users = np.bincount(names.terms, votes)[names.terms]
    shares = (votes * (users - 1) / (users * (users + _BRAND_PRIOR))).astype(np.float32)[names.postings, None]
    return weighted_sums(labels, names.items[names.postings], shares, names.term_offsets)[:, 0]


def _implied_by_names(names: TermMatrix, of_words: np.ndarray) -> np.ndarray:
    """Sum what each name's words imply, the rare and the telling ones most, as a unit vector."""
    weights = names.weights * np.linalg.norm(of_words, axis=1)[names.terms]
    return unit(weighted_sums(of_words, names.terms, weights[:, None], names.offsets)[:, 0])


def _contents(names: TermMatrix, brands: np.ndarray, labels: np.ndarray) -> TermMatrix:
    """Weigh each word of a name by what it implies."""
    weights = np.linalg.norm(_implied_by_words(names, brands, labels), axis=1)[names.terms]
    return _normalised(names, weights, len(labels))


def _beyond_category(names: TermMatrix, of_words: np.ndarray, categories: np.ndarray) -> TermMatrix:
    """Weigh each word of a name by what it adds to the product's category, as "Set" does not among sets."""
    squares = row_dots(of_words, of_words)[names.terms]
    for some in slices(len(squares), _WORDS_AT_ONCE):
        squares[some] -= row_dots(of_words[names.terms[some]], categories[names.items[some]]).clip(min=0) ** 2
    weights = names.weights * np.sqrt(squares.clip(min=0))
    return _normalised(names, weights, len(categories))


def _normalised(names: TermMatrix, weights: np.ndarray, size: int) -> TermMatrix:
    """Give rows of length 1, or less for a name that says little, as "Pan" does among pans."""
    lengths = np.sqrt(np.bincount(names.items, weights**2, size))
    return names._replace(weights=weights / lengths.clip(min=np.median(lengths) / 2 + 1e-9)[names.items])
