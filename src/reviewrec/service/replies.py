"""These models document the replies in the OpenAPI schema. The routes send the model's tables unchecked."""

from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Id = Annotated[str | int | float, Field(description="An id, as the request or the reviews gave it.")]
UtcTime = Annotated[str, Field(description="ISO 8601, in UTC.", examples=["2024-01-31T09:30:00"])]


class Reply(BaseModel):
    """A reply may have further keys, such as those that an option adds."""

    model_config = ConfigDict(extra="allow", use_attribute_docstrings=True)


class AboutItem(Reply):
    """This row is about one item."""

    item: Id
    name: str | None = None
    """The item's name, if the reviews or the catalogue gave names."""


class Counts(Reply):
    """This row counts the reviews that speak of something, and those that are clearly for and against."""

    reviews: int
    positive: int
    negative: int


class Prediction(Reply):
    """This is the rating that a user is expected to give an item."""

    user: Id
    item: Id
    prediction: float
    basis: Literal["both", "user", "item", "none"]
    """Which sides had reviews."""


class Recommendation(AboutItem):
    """This is one entry of a list. With `reasons`, keys that start with `reason_` hold the reason's parts."""

    user: Id | None = None
    """A visitor's list has none."""
    rank: int
    score: float
    prediction: float
    fallback: bool
    """Whether nothing is known of the user."""
    reason: str | None = None


class SimilarItem(Reply):
    """This is an alternative to `item`. With `better`, it also has the `topic` and its counts."""

    item: Id
    rank: int
    similar_item: str
    score: float
    name: str | None = None
    """The alternative's name."""


class ReviewContent(Reply):
    """This is what a review holds."""

    user: Id
    item: Id
    rating: float | None
    time: UtcTime | None
    title: str
    text: str
    helpful: int | None


class UsefulReview(ReviewContent):
    """This is one of an item's most useful reviews, with personal details masked."""

    rank: int
    score: float
    side: Literal["favourable", "critical"] | None = None
    """Only with `pair`."""


class StoredReview(ReviewContent):
    """This is a review as it was typed."""

    votes: int | None
    review_id: str


class Topic(Counts):
    """This is what some reviews say about a topic."""

    item: Id | None = None
    """Null for the whole shop. With `by`, the attribute's name is the key instead."""
    name: str | None = None
    topic: str
    words: list[str]
    complaint_words: list[str]
    stars_lost: float | None
    """How far the mean rating would rise without this complaint, with a 90% interval."""
    stars_lost_low: float | None
    stars_lost_high: float | None
    praise: str | None
    complaint: str | None
    all_reviews: int
    gifted: int


class Opinion(Reply):
    """This is one clause of the text numbered `row`, from the character `start` to `end`."""

    row: int
    start: int
    end: int
    topic: str | None
    sentiment: float
    """From -1 to 1."""
    text: str


class SearchResult(Counts, AboutItem):
    """This item's reviews talk about the query."""

    quote: str | None


class Alert(Reply):
    """This needs attention. `summary` says it in one sentence."""

    item: str | None
    """Null for a brand or the shop, which `name` then names."""
    name: str | None
    items: list[str]
    kind: Literal["rating_drop", "complaint", "watched", "burst"]
    status: Literal["new", "ongoing", "resolved"]
    summary: str
    topic: str | None
    words: list[str]
    time: date | None
    reviews: int
    rating_before: float | None
    rating_after: float | None
    share_before: float | None
    share_after: float | None
    stars_lost: float | None
    harm: float
    quote: str | None
    quotes: list[str]


class WordChange(Reply):
    """This word's share of an item's reviews changed on the day `time`."""

    item: Id
    word: str
    direction: Literal["up", "down"]
    time: date
    strength: float
    """This is -log10 p."""
    rating_before: float | None
    rating_after: float | None
    rating_with_word: float | None
    share_before: float
    share_after: float
    change: int
    """Words that moved together share this number."""


class Forecast(Reply):
    """This says in how many days the next review is expected, and with which words."""

    expected_days: float
    median_days: float
    low_days: float
    high_days: float
    words: list[str]


class Added(Reply):
    """These count the posted reviews by what became of them. `repeats` changed nothing."""

    added: int
    updated: int
    removed: int
    repeats: int


class Removed(Reply):
    """This counts the rows of the review that were removed. If there were none, `detail` says so."""

    removed: int
    detail: str | None = None


class Erased(Reply):
    """These count the person's reviews and orders that were erased. If there were none, `detail` says so."""

    erased: int
    orders: int
    detail: str | None = None


class CatalogueCounts(Reply):
    """These count the products `read`, the `new` among them, and all that are now `unavailable`."""

    read: int
    new: int
    unavailable: int


class Health(Reply):
    """Without the token, this has only `status`."""

    status: Literal["ok"]
    model: str | None = None
    fingerprint: str | None = None
    reviews: int | None = None
    scale: tuple[float, float] | None = None
    switches: int | None = None
    """How often a newly saved model has been switched to."""
    problem: str | None = None
    """What is wrong with the folder, if anything."""
