"""This module puts the fields of a reason into English."""

from typing import NamedTuple

# What praise on a topic is for, where the topic's own name would not say it.
_PRAISED_FOR = {
    "Ads": "having few ads",
    "Amount": "how far it goes",
    "Breakouts": "keeping skin clear",
    "Cleansing": "how well it cleans",
    "Colour": "its colour",
    "Dark circles": "its effect on dark circles",
    "Dark spots": "evening out skin tone",
    "Defects": "being free of defects",
    "Formula change": "its new formula",
    "Glow": "the glow it gives",
    "Greasiness": "a light, non-greasy feel",
    "Hair": "its effect on hair",
    "Heat": "how it handles heat",
    "Hydration": "being hydrating",
    "Irritation": "being gentle",
    "Leaks": "not leaking",
    "Noise": "being quiet",
    "Packaging": "its packaging",
    "Pests": "being free of pests",
    "Pilling": "layering well",
    "Pores": "its effect on pores",
    "Price": "its value for money",
    "Results": "its results",
    "Side effects": "having few side effects",
    "Size": "its size",
    "Smell": "its smell",
    "Softness": "leaving skin soft",
    "Texture": "its texture",
    "Waiting": "short waits",
    "Weight": "its weight",
    "White cast": "leaving no white cast",
    "Wrinkles": "a smoother, firmer look",
    "Wrong item": "being as described",
}

_FEWEST_RATINGS = 3

VAGUE_TOPICS = frozenset({"Amount", "Quality", "Results"})
"""To have mentioned one of these says little of a person, and to be praised for it little of an item."""


class Reason(NamedTuple):
    """These are the fields of one reason, as docs/recommending.md describes them."""

    kind: str
    topic: str | None = None
    positive: int | None = None
    reviews: int = 0
    quote: str | None = None
    like: str | None = None
    like_rating: float | None = None
    mean: float | None = None
    brand: str | None = None
    highlights: str | None = None


def worded(reason: Reason, name: str, like_name: str | None) -> str:
    """Word a reason for the item with this name."""
    topic, opening = reason.topic or "", ""
    noun = topic if topic[1:] != topic[1:].lower() else topic.lower()
    if reason.kind == "mentioned":
        opening = f"You mentioned {noun}. "
    elif reason.like is not None:
        known = "bought" if reason.like_rating is None else f"rated {reason.like_rating:g}"
        better = f", with fewer complaints about {noun}" * (reason.kind == "better")
        opening = f"Like {like_name}, which you {known}{better}. "
    if topic:
        count = f"{reason.positive:,} of {reason.reviews:,} reviewers who mention it"
        who = count if reason.reviews > 1 else "one reviewer"
        ending = f": “{_with_full_stop(reason.quote)}”" if reason.quote else "."
        return f"{opening}Praised for {_PRAISED_FOR.get(topic, noun)} by {who}{ending}"
    if reason.highlights:
        return f"{opening}Highlights: {reason.highlights}."
    if opening and (reason.kind == "brand" or reason.reviews < _FEWEST_RATINGS):
        return opening.rstrip()  # what the person liked says more than a brand or a rating or two
    if reason.kind == "brand":
        return (
            f"From {reason.brand}, whose products average {reason.mean:.1f} over {reason.reviews:,} ratings."
        )
    if reason.mean is None:
        return f"Be the first to rate {name}."
    if reason.reviews == 1:
        return f"Its first reviewer rated it {reason.mean:g}."
    return f"{opening}It averages {reason.mean:.1f} over {reason.reviews:,} ratings."


def _with_full_stop(sentence: str) -> str:
    """End a sentence that has no mark, unless its script has no capitals and so may have another stop."""
    return sentence + "." * (sentence[-1].isalnum() and sentence != sentence.lower())
