"""This module defines an explanation, and renders it as plain values and as HTML."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from html import escape
from typing import Any

from reviewrec.data.ids import shown_author
from reviewrec.data.reviews import SIDES, Side

PART_LABELS = {
    "typical": "Typical rating",
    "user": "This user",
    "item": "This item",
    "match": "Their match",
    "catalogue": "Products like it",
    "limit": "End of the scale",
}
_HEADINGS: dict[Side, str] = {"user": "This user's reviews", "item": "This item's reviews"}


@dataclass(frozen=True)
class Highlight:
    """A highlight is the word ``text[start:end]``, with its effect on the prediction and any attention."""

    start: int
    end: int
    word: str
    effect: float
    attention: float | None


@dataclass(frozen=True)
class InfluentialReview:
    """This review moved the prediction. ``effect`` is the prediction less the prediction without it.

    ``user`` is ``None`` for an author who is known by an e-mail address, as explanations get passed on.
    """

    user: str | None
    item: str
    rating: float | None
    time: str | None
    effect: float
    attention: float | None
    title: str
    text: str
    title_highlights: list[Highlight]
    highlights: list[Highlight]

    def caption(self, side: Side) -> str:
        """Describe the review in one line: its effect, its item or author, its rating and its date."""
        rating = "unrated" if self.rating is None else f"rated {self.rating:g}"
        other = f"of {self.item}" if side == "user" else f"by {shown_author(self.user)}"
        return ", ".join(filter(None, [f"{self.effect:+.3f}  {other}", rating, (self.time or "")[:10]]))


@dataclass(frozen=True)
class Explanation:
    """An explanation says why a user is expected to give an item a rating.

    Attributes:
        parts: They add up to the prediction: ``typical``, ``user``, ``item`` and ``match``; ``catalogue``
            if the item's attributes count; and ``limit`` if the sum of those lies beyond the scale.
        user_reviews, item_reviews: The reviews that weighed most, strongest first. All pull the same way.
        user_counterweight, item_counterweight: The review that pulled hardest the other way, if one did.
        reviews_read: How many reviews the prediction read on each side.
        text_effect: The prediction less the prediction from wordless reviews, where the model can tell.
        notes: What else a reader should know, such as that text played almost no part.
        own_review: The ``rating`` and ``time`` of the user's review of this item, if they have written one.
        listing: The item's ``rank`` in the user's list and the ``factors`` behind it, or why it is
            ``left_out``, with a ``summary`` in words. It is ``None`` if a time was given.
    """

    user: Any
    item: Any
    prediction: float
    parts: dict[str, float]
    user_reviews: list[InfluentialReview]
    item_reviews: list[InfluentialReview]
    user_counterweight: InfluentialReview | None
    item_counterweight: InfluentialReview | None
    reviews_read: dict[Side, int]
    text_effect: float | None
    notes: list[str]
    own_review: dict[str, Any] | None = None
    listing: dict[str, Any] | None = None

    def to_dict(self) -> dict[str, Any]:
        """Convert the explanation to plain JSON values."""
        return asdict(self)

    @property
    def headline(self) -> str:
        """State the user, the item and the predicted rating in one line."""
        user = "a stranger" if self.user is None else self.user
        return f"Predicted rating of {self.item} by {user}: {self.prediction:.2f}"

    @property
    def remarks(self) -> list[str]:
        """Say in sentences whether the user has reviewed the item, why it is listed or not, and the notes."""
        said = []
        if own := self.own_review:
            rating = "" if own["rating"] is None else f", and rated it {own['rating']:g}"
            said.append(f"This user has already reviewed it{rating}.")
        return said + ([self.listing["summary"]] if self.listing else []) + self.notes

    def part_lines(self) -> list[tuple[str, str]]:
        """Return each part's label and formatted value."""
        return [
            (PART_LABELS[name], format(value, ".2f" if name == "typical" else "+z.2f"))
            for name, value in self.parts.items()
        ]

    def sections(self) -> list[tuple[Side, str, list[InfluentialReview]]]:
        """Group the reviews to show by side and direction, each group with a heading."""
        sections: list[tuple[Side, str, list[InfluentialReview]]] = []
        for side in SIDES:
            opposing = getattr(self, f"{side}_counterweight")
            for reviews in filter(None, [getattr(self, f"{side}_reviews"), opposing and [opposing]]):
                verb = "raised" if reviews[0].effect > 0 else "lowered"
                heading = f"{_HEADINGS[side]} that {verb} it most, of {self.reviews_read[side]:,} read"
                sections.append((side, heading, reviews))
        return sections

    def _repr_html_(self) -> str:
        rows = "".join(f"<tr><td>{label}</td><td>{value}</td></tr>" for label, value in self.part_lines())
        blocks = [f"<h4>{escape(self.headline)}</h4><table>{rows}</table>"]
        blocks += [f"<p>{escape(note)}</p>" for note in self.remarks]
        for side, heading, reviews in self.sections():
            blocks += [f"<h5>{escape(heading)}</h5>", *(_review_html(side, review) for review in reviews)]
        # The classes keep a notebook from typesetting what stands between two prices.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'


def split_at_highlights(text: str, highlights: list[Highlight]) -> list[tuple[str, float]]:
    """Split a text into consecutive pieces, each with its effect: zero where it is not highlighted."""
    found, done = [], 0
    for highlight in highlights:
        found += [(text[done : highlight.start], 0.0), (highlight.word, highlight.effect)]
        done = highlight.end
    return [*found, (text[done:], 0.0)]


def _review_html(side: Side, review: InfluentialReview) -> str:
    strongest = max((abs(each.effect) for each in review.title_highlights + review.highlights), default=1)

    def marked(piece: str, effect: float) -> str:
        # Each dollar sign stands alone, so that no notebook finds a formula.
        piece = escape(piece).replace("$", "<span>$</span>")
        if not effect:
            return piece
        colour, line = ("0,114,178", "none") if effect > 0 else ("213,94,0", "underline")
        shade = f"rgba({colour},{0.15 + 0.35 * abs(effect) / strongest:.2f})"
        style = f"background:{shade};color:inherit;text-decoration:{line}"
        return f'<mark style="{style}" title="{effect:+.4f}">{piece}</mark>'

    title, text = (
        "".join(marked(*piece) for piece in split_at_highlights(*part))
        for part in ((review.title, review.title_highlights), (review.text, review.highlights))
    )
    return (
        f"<blockquote><small>{marked(review.caption(side), 0)}</small>"
        f'<div dir="auto"><b>{title}</b></div>'
        f'<div dir="auto" style="white-space:pre-wrap;max-height:16em;overflow:auto">{text}</div>'
        "</blockquote>"
    )
