"""List what is special about some sources, where neither names nor content can tell it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from reviewrec.io.reading.words import plain


@dataclass(frozen=True)
class Layout:
    """A layout describes one source.

    Attributes:
        signs: The columns that together identify it.
        roles: The column for a role, if the table has it.
        item_suffix: A column that tells apart items with the same name.
        rates_the_business: A review with no item is of the business itself, and is kept.
        five_stars: The scale is 1 to 5, and 0 means unrated.
        numbered_users: User 0 is a person, not a guest.
        omits_no_votes: A blank count of helpful votes means none.
        unquoted: A quotation mark is ordinary text.
    """

    name: str = ""
    signs: str = ""
    roles: Mapping[str, str] = field(default_factory=dict)
    item_suffix: str = ""
    rates_the_business: bool = False
    five_stars: bool = False
    numbered_users: bool = False
    omits_no_votes: bool = False
    unquoted: bool = False


LAYOUTS = (
    Layout("Amazon 2018", "reviewer_id asin vote", omits_no_votes=True),
    Layout("Amazon US", "customer_id star_rating review_headline review_body", unquoted=True),
    Layout("Goodreads interactions", "book_id is_read", five_stars=True, numbered_users=True),
    Layout("Goodreads reviews", "book_id date_added", five_stars=True),
    Layout("Goodreads spoilers", "book_id review_sentences", five_stars=True),
    Layout("Food.com", "user_id recipe_id", five_stars=True),
    Layout("Datafiniti", "reviews.rating id", {"item": "id", "name": "name"}, five_stars=True),
    Layout("Datafiniti hotels", "reviews.rating name", {"item": "name"}, "address", five_stars=True),
    Layout("Trustpilot", "review_username review_stars", {"item": "location_name"}, rates_the_business=True),
    Layout(
        "WooCommerce",
        "comment_post_id rating",
        {"item": "comment_post_id", "user": "comment_author_email"},
        five_stars=True,
    ),
    Layout("WooCommerce API", "date_created_gmt reviewer rating", five_stars=True),
)
_SIGNS = {layout.name: set(map(plain, layout.signs.split())) for layout in LAYOUTS}


def layout_of(columns: Iterable[str]) -> Layout:
    """Recognise a source by its columns."""
    names = set(map(plain, columns))
    return next((layout for layout in LAYOUTS if names >= _SIGNS[layout.name]), Layout())
