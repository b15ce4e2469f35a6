"""This module validates the counts that ``synthetic_sample`` is given."""

from typing import NamedTuple

from reviewrec.checks import check_number

MIN_REVIEWS = 10


class Size(NamedTuple):
    """A size says how many reviews, users and items the shop has."""

    reviews: int
    users: int
    items: int
    changed_item_reviews: int
    top_user_reviews: int | None


def choose_size(
    reviews: int,
    users: int | None,
    items: int | None,
    changed_item_reviews: int | None,
    top_user_reviews: int | None,
) -> Size:
    """Fill in the counts that were left out, and refuse those that cannot all hold."""
    check_number("reviews", reviews, MIN_REVIEWS)
    users = max(5, reviews // 4) if users is None else users
    check_number("users", users, 2, reviews)
    items = max(5, reviews // 30) if items is None else items
    check_number("items", items, 2, reviews)
    # Its reviewers all differ, and every other item needs a review.
    most = min(users, reviews - items + 1)
    if changed_item_reviews is None:
        changed_item_reviews = min(most, max(1, reviews // 20))
    check_number("changed_item_reviews", changed_item_reviews, 1, most)
    if top_user_reviews is not None:
        check_number("top_user_reviews", top_user_reviews, 1, reviews - users + 1)
    return Size(reviews, users, items, changed_item_reviews, top_user_reviews)
