"""This module judges by the catalogue alone whether one product could stand in for another."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.attribute_roles import columns_for
from reviewrec.data.attributes import as_numbers, words_of
from reviewrec.data.catalogue import elements, flattened
from reviewrec.data.codes import Ids, pair_keys
from reviewrec.data.ragged import slices
from reviewrec.features.item_descriptions import ItemDescriptions, TermMatrix
from reviewrec.features.linalg import row_dots, unit, weighted_sums
from reviewrec.recommend.claims import Claims
from reviewrec.recommend.highlights import highlight_columns, stated_purposes
from reviewrec.recommend.product_types import ProductTypes
from reviewrec.recommend.term_products import Numbers, dots, products_of_rows

# Each kind of likeness has one weight where the names say nothing of what products are, as the titles of
# films do not, and another where they say much.
_WEIGHTS = {
    "category": (1.5, 1.5),
    "name": (1.5, 0.7),
    "purpose": (0.0, 1.6),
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
_SHARE_OF_USUAL = 0.74  # of a product's usual likeness to its nearest, which an alternative must reach
_RELIEF = 0.45  # the share of that bar which is waived for a peer
_SETS_SLOPE = 2.0  # how much less of their contents two sets must share, as their likeness rises
_SECOND_BEST = 0.6  # the factor on an alternative that only its category speaks for
_SAME_BRAND, _OTHER_PURPOSE = 0.8, 0.8  # factors on likeness
_SIBLING_RANK, _OTHER_TYPE = 0.76, 0.85  # and on the rank alone
_RELATED, _SYNONYMS = 0.3, 0.8  # cosines of two types
_SOME_CONTENTS, _SAME_CONTENTS, _PEERS = 0.2, 0.4, 0.7  # cosines of two products' contents
_MOST_LEADS = 4
_SIZE_NAMES = frozenset({"size", "volume"})
_SOME_NAME = 0.25  # a cosine of two names
_KEY_CLAIM = 0.3  # a weight of claims at which a product is for another need
_MET = 0.25  # the slope of likeness on the claims that are met
_LACKS, _ADDS = 1.3, 0.4  # and those of the log of the rank on the claims that either product lacks
_ALL = slice(None)


class _Pairs(NamedTuple):
    """These compare pairs of products. ``types`` and ``contents`` are cosines.

    Siblings are of one brand. Rivals are of different brands, in one category.
    """

    types: np.ndarray
    contents: np.ndarray
    is_sibling: np.ndarray
    is_rival: np.ndarray
    has_set: np.ndarray
    is_other_form: np.ndarray


class Traits(NamedTuple):
    """These are what the products are, are for and cost, under their numbers.

    Attributes:
        terms: The matrix of each kind of term. ``purpose`` has the names' words that add to the category.
        uses: Unit vectors of the categories and highlights that go with the words of each name. So a
            "Sunscreen Kit" that is filed under gifts is still near the sunscreens.
        contents: The names' words, by how much they tell of a single product, as "Starter" does not.
        claims: The features that the names claim, and who has them.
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
    claims: Claims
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
        prices = np.where(prices > 0, prices, np.nan)
        types = ProductTypes.of(names, _sizes(attributes, rows, size), brands, prices, categories)
        contents = _contents(descriptions.name, brands, labels * ~types.is_set[:, None])
        claims = Claims.of(names, types.nouns, brands, attributes, rows)
        traits = cls(terms, uses, contents, types, claims, brands, audiences, prices, weights)
        return traits._replace(least_likeness=trust * _SHARE_OF_USUAL * traits.usual_likeness())

    def likeness(self, own: Numbers, others: Numbers = _ALL) -> np.ndarray:
        """Give the weighted sums of products' cosines. A product's with itself is its own weight."""
        sums = self.weights["uses"] * dots(self.uses, own, others).clip(min=0) ** 2
        for kind, terms in self.terms.items():
            sums += self.weights[kind] * _cosines(terms, own, others)
        return sums

    def likeness_factors(self, likeness: np.ndarray, own: Numbers, others: Numbers = _ALL) -> np.ndarray:
        """Give up to 1 for each other product that could stand in for its own, and 0 for one that could not.

        ``likeness`` is as a share of the own product's weight. Peers need less of it, as two kettles among
        kettles do, or two things of a category that both claim to be cordless. They are then second best.
        """
        pairs = self._pairs(own, others)
        met, lacks, adds = self.claims.compared(own, others)
        intended = self.types.intended
        is_special = _has_terms(intended, others) & ~_has_terms(intended, own)
        is_special |= (adds >= _KEY_CLAIM) & (adds > met)
        disagreements = sum(_disagree(each, own, others) for each in [intended, *self.audiences])
        supplies = self.types.is_supply[own], self.types.is_supply[others]
        disagreements += 2 * np.where(pairs.is_sibling, supplies[0] | supplies[1], supplies[0] ^ supplies[1])
        is_fit = self._are_one_kind(pairs, likeness, own, others) & ((lacks < _KEY_CLAIM) | (met > lacks))
        # A brand's products share the name of their line and are bought together, but are made to differ.
        is_fit &= ~pairs.is_sibling | (disagreements == 0)
        factors = _SAME_BRAND**pairs.is_sibling * _OTHER_PURPOSE ** (disagreements + is_special)

        is_same_type = pairs.types >= _SYNONYMS
        is_peer = is_same_type | (np.isnan(pairs.types) & (pairs.contents >= _SAME_CONTENTS))
        is_peer &= (pairs.is_rival | (pairs.contents >= _PEERS)) & (disagreements == 0)
        is_peer |= pairs.is_rival & (met >= _KEY_CLAIM)
        is_peer &= ~pairs.has_set & ~is_special
        nearness = factors * (likeness + _MET * met)
        is_near = nearness >= self.least_likeness
        is_second_best = nearness >= self.least_likeness * (1 - _RELIEF * is_peer)

        is_other_type = ~is_same_type & self.types.is_type[self.types.heads[own]] | pairs.is_other_form
        factors *= _SIBLING_RANK**pairs.is_sibling * _OTHER_TYPE ** (is_other_type & ~pairs.has_set)
        factors *= np.exp(-_LACKS * lacks - _ADDS * adds)
        return is_fit * factors * np.where(is_near, 1, _SECOND_BEST * is_second_best)

    def within_reach(self, likeness: np.ndarray, own: int) -> np.ndarray:
        """Flag the products that are alike enough for ``likeness_factors`` to be worth asking."""
        return likeness + _MET * self.claims.totals[own] >= self.least_likeness * (1 - _RELIEF)

    def _pairs(self, own: Numbers, others: Numbers) -> _Pairs:
        types, is_sibling = self.types, self.brands[own] == self.brands[others]
        return _Pairs(
            types.cosines(own, others),
            _cosines(self.contents, own, others),
            is_sibling,
            is_rival=(_cosines(self.terms["category"], own, others) > 0.99) & ~is_sibling,
            has_set=types.is_set[own] | types.is_set[others],
            is_other_form=types.by_amount[own] != types.by_amount[others],
        )

    def _are_one_kind(self, pairs: _Pairs, likeness: np.ndarray, own: Numbers, others: Numbers) -> np.ndarray:
        """Flag the pairs that are the same kind of thing, whatever they are for."""
        types, is_unknown = self.types, np.isnan(pairs.types)
        is_same_head = types.heads[own] == types.heads[others]
        # Where the types do not say so, the rest of the names must, and say more of things that last.
        is_used_up = types.by_amount[own] & types.by_amount[others]
        is_named_alike = ~pairs.is_other_form & (_cosines(self.terms["name"], own, others) >= _SOME_NAME)
        singles = np.where(
            is_unknown,
            (pairs.contents >= _SOME_CONTENTS) & (is_used_up | is_named_alike),
            (pairs.types >= _RELATED) | (pairs.is_rival & is_used_up & (pairs.contents >= _PEERS)),
        )
        singles &= (is_same_head | ~pairs.is_sibling) & (pairs.is_rival | ~pairs.is_other_form)

        are_like_sets = (
            types.is_set[own] & types.is_set[others] & ~(pairs.types < _RELATED) & ~pairs.is_sibling
        )
        are_like_sets &= types.is_type[types.heads[own]] == types.is_type[types.heads[others]]
        spare = _SETS_SLOPE * are_like_sets * (likeness - self.least_likeness).clip(min=0)
        sets = (pairs.contents + spare >= _SAME_CONTENTS) & (types.is_set[own] | is_same_head)

        # One maker's accessories are for different jobs or devices.
        is_accessory = types.is_accessory[own], types.is_accessory[others]
        same_role = np.where(is_accessory[0], is_accessory[1] & ~pairs.is_sibling, ~is_accessory[1])
        return np.where(pairs.has_set, sets, singles) & same_role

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
    return products_of_rows(terms, terms, own, others)


def _sizes(attributes: pl.DataFrame, rows: np.ndarray, size: int) -> pl.Series:
    """Give each product's size as the catalogue words it, or null."""
    sizes = pl.Series(dtype=pl.String).extend_constant(None, size)
    names = [name for name in attributes.columns[1:] if _SIZE_NAMES.intersection(words_of(name))]
    return sizes.scatter(rows, attributes.select(pl.coalesce(names)).to_series()) if names else sizes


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
