"""List what the columns of review files are called, and what is special about some sources.

Names match whatever their letter case, spaces and punctuation. Earlier names win over later ones.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

ROLES = {
    "user": """user reviewer_id author_id customer_id comment_author_email reviewer_email user_id email
        customer_email author_email user_email email_address consumer_id member_id uid reviews.username
        review_username reviewer_username username user_nickname consumer_name reviewer_name
        reviewer_display_name customer_name author_name comment_author author reviewer customer nickname
        full_name profile_name""",
    "item": """item item_id parent_asin product_id asin business_id book_id recipe_id movie_id hotel_id
        listing_id game_id app_id comment_post_id product_handle handle product_sku sku product movie film
        book app package location_name product_name product_title item_name app_name hotel_name""",
    "rating": """rating overall star_rating stars reviews.rating review_rating review_score review_stars
        user_rating book_rating score ratings star rate""",
    "time": """time unix_review_time timestamp comment_date_gmt review_date reviews.date review_creation_date
        review_created_utc submission_time date_created created_at date date_added comment_date review_time
        review_timestamp datetime created published_at posted_at submitted_at at""",
    "title": "title review_title reviews.title review_headline summary headline review_summary",
    "text": """text review_text reviews.text review_body review_content comment_content review_message review
        body content review_sentences comment comments feedback""",
    "helpful": """helpful helpful_votes helpful_vote helpfulness_numerator reviews.num_helpful useful
        votes.useful total_pos_feedback_count total_positive_feedback_count thumbs_up_count thumbs_up
        helpful_count useful_count votes_up upvotes likes n_votes vote votes""",
    "unhelpful": "unhelpful unhelpful_count not_helpful thumbs_down votes_down downvotes dislikes",
    "votes": "votes total_votes helpfulness_denominator total_feedback_count total",
    "name": "product_name product_title item_name item_title movie_title book_title business_name app_name",
    "status": "status review_status moderation_status curated state",
    "published": "published is_published approved is_approved comment_approved",
    "deleted": "deleted is_deleted deleted_at hidden is_hidden spam is_spam",
    "parent": "comment_parent",
    "review_id": "review_id reviews.id comment_id review_uuid review_external_id",
    "alias": """comment_author_email reviewer_email email customer_email author_email user_email email_address
        consumer_email review_user_email user_id reviewer_id author_id customer_id consumer_id member_id""",
}
# In a list of products, a bare id, name or title can only be the product's.
CATALOGUE_ROLES = {"item": ROLES["item"] + " id", "name": ROLES["name"] + " name title"}
ORDER_ROLES = {
    "user": ROLES["user"] + " buyer_id buyer buyer_email billing_email email_billing customer_user_id",
    "item": ROLES["item"] + " lineitem_sku variant_sku stock_code article_id lineitem_name",
    "time": "order_date ordered_at purchase_date purchased_at invoice_date " + ROLES["time"] + " paid_at",
}
PRODUCT_LIST_SIGNS = "price price_usd brand brand_name average_rating categories category genres description"


@dataclass(frozen=True)
class Layout:
    """A layout describes a source whose files need more than the names in ``ROLES``.

    Attributes:
        signs: The columns that together identify it.
        roles: Names that come before those in ``ROLES``.
        optional: Roles that its files may lack.
        item_suffix: A column that tells apart items with the same name.
        five_stars: The scale is 1 to 5, and 0 means unrated.
        numbered_users: User 0 is a person, not a guest.
        omits_no_votes: A blank count of helpful votes means none.
        unquoted: A quotation mark is ordinary text.
    """

    name: str = ""
    signs: str = ""
    roles: Mapping[str, str] = field(default_factory=dict)
    optional: tuple[str, ...] = ()
    item_suffix: str = ""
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
    Layout(
        "Datafiniti hotels",
        "reviews.rating name",
        {"item": "name", "name": "name"},
        item_suffix="address",
        five_stars=True,
    ),
    Layout("Google Play", "content score at", optional=("user", "item")),
    Layout("Trustpilot", "review_username review_stars", optional=("item",)),
    Layout("WooCommerce", "comment_post_id rating", five_stars=True),
    Layout("WooCommerce API", "date_created_gmt reviewer rating", five_stars=True),
    Layout("Okendo", "name body date_created", {"user": "email name"}),
)


def plain(name: str) -> str:
    """Strip a column name of letter case, punctuation and RecBole's ``:type``."""
    return re.sub(r":(token|float)(_seq)?\s*$|[\W_]", "", name.casefold())


def plain_names(names: str) -> list[str]:
    """Apply ``plain`` to each name of a list that is separated by spaces."""
    return [plain(name) for name in names.split()]


def layout_of(columns: Iterable[str]) -> Layout:
    """Recognise a source by its columns."""
    names = set(map(plain, columns))
    return next((layout for layout in LAYOUTS if names.issuperset(_SIGNS[layout.name])), Layout())


_SIGNS = {layout.name: plain_names(layout.signs) for layout in LAYOUTS}
