"""This module puts the fields of a reason into English."""

from typing import NamedTuple

from reviewrec.data.reviews import Scale
from reviewrec.recommend.highlights import as_sentence

# What praise on a topic is for, where "its" and the topic's name would not say it.
_PRAISED_FOR = {
    "Ads": "having few ads",
    "Amount": "how far it goes",
    "Authenticity": "being genuine",
    "Bathroom": "its bathrooms",
    "Billing": "its fair billing",
    "Booking": "its handling of bookings",
    "Breakouts": "keeping skin clear",
    "Cables": "cable quality",
    "Check-in": "its smooth check-in",
    "Cleansing": "how well it cleans",
    "Dark circles": "its effect on dark circles",
    "Dark spots": "evening out skin tone",
    "Defects": "being free of defects",
    "Ease of cleaning": "being easy to clean",
    "Ease of use": "being easy to use",
    "Formula change": "its new formula",
    "Glow": "the glow it gives",
    "Greasiness": "a light, non-greasy feel",
    "Hair": "its effect on hair",
    "Heat": "how it handles heat",
    "Hydration": "being hydrating",
    "Internet": "its internet access",
    "Irritation": "being gentle",
    "Leaks": "not leaking",
    "Login": "being easy to sign in to",
    "Material": "its materials",
    "Noise": "being quiet",
    "Pests": "being free of pests",
    "Pilling": "layering well",
    "Pores": "its effect on pores",
    "Price": "its value for money",
    "Results": "working well",
    "Room size": "the size of its rooms",
    "Security": "feeling safe",
    "Setup": "being easy to set up",
    "Shine": "the shine it gives",
    "Side effects": "having few side effects",
    "Softness": "a soft, smooth feel",
    "Straps": "strap quality",
    "Transport": "its transport links",
    "Upkeep": "its decor and upkeep",
    "View": "its views",
    "Waiting": "short waits",
    "Weight": "being lightweight",
    "White cast": "leaving no white cast",
    "Wrinkles": "its effect on lines and firmness",
    "Wrong item": "being as described",
}

# These name what is good, as the topics not listed above can, so a reason need not say them twice.
_VIRTUES = frozenset(
    {"Authenticity", "Cleansing", "Ease of cleaning", "Ease of use", "Glow", "Hydration", "Shine", "Softness"}
)

# "You wrote about" one of these would read as a remark on the customer's body or health.
_DELICATE = frozenset({"Breakouts", "Dark circles", "Dark spots", "Side effects", "Weight", "Wrinkles"})

_GOOD = 0.75  # of the rating scale

FEWEST_RATINGS = 5
"""Fewer ratings are told of only if there is nothing else to say, and less praise only with a quotation."""

VAGUE_TOPICS = frozenset({"Amount", "Delivery", "Quality", "Results"})
"""To have mentioned one of these says little of a person, and to be praised for it little of an item."""


class Reason(NamedTuple):
    """These are the fields of one reason, which a list has as its ``reason_`` columns.

    Attributes:
        positive, reviews: The family's reviews that praise the topic, and those that mention it. With no
            topic, ``reviews`` counts the ratings behind the ``mean``.
        like, like_rating: A similar item that the person liked or bought, and their rating of it.
        mean: The family's mean rating or, for the kind ``brand``, that brand's.
        highlights: The catalogue's selling points that can make a sentence, joined by semicolons.
    """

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


def worded(reason: Reason, scale: Scale, like_name: str | None, name: str | None = None) -> str:
    """Word a reason. Given the item's ``name``, it has that as its subject, and so is unlike any other."""
    top, sentences = scale.high, []
    if reason.like is not None:
        known = "bought" if reason.like_rating is None else f"rated {reason.like_rating:g} out of {top:g}"
        other = f"{like_name}, which" if like_name else "an item that"
        sentences.append(f"An alternative to {other} you {known}.")
    if reason.topic:
        ending = f": “{_with_full_stop(reason.quote)}”" if reason.quote else "."
        return " ".join([*sentences, _of_topic(reason, reason.topic, name) + ending])
    if reason.highlights:
        sentences.append(as_sentence(reason.highlights, name))
    # What the person liked, or what the item is for, says more than a brand or a rating or two.
    is_well_rated = not reason.brand and speaks_well(reason.reviews, reason.mean, scale)
    unused_name = name if name and not (sentences and sentences[-1].startswith(name)) else None
    if is_well_rated or unused_name or not sentences:
        sentences.append(_of_ratings(reason, unused_name, top))
    return " ".join(sentences)


def praised_for(topic: str) -> str:
    """Say what praise on a topic is for, as in "being gentle"."""
    return _PRAISED_FOR.get(topic, f"its {_noun(topic)}")


def speaks_well(ratings: int, mean: float | None, scale: Scale) -> bool:
    """Say whether so many ratings with this mean are a selling point."""
    return (
        mean is not None
        and ratings >= FEWEST_RATINGS
        and mean >= scale.low + _GOOD * (scale.high - scale.low)
    )


def _of_topic(reason: Reason, topic: str, name: str | None) -> str:
    count = f"{reason.positive:,} of {reason.reviews:,} reviewers who mention it"
    who = count if reason.reviews > 1 else "one reviewer"
    if reason.kind == "better":  # the person liked the other item, so nothing is said against it
        return f"{name or 'This one'} gets even more praise for {praised_for(topic)}, from {who}"
    praised = f"{f'{name} is praised' if name else 'Praised'} for {praised_for(topic)} by {who}"
    if reason.kind != "mentioned" or topic in _DELICATE:
        return praised
    if (reason.positive or 0) < FEWEST_RATINGS or (topic in _PRAISED_FOR and topic not in _VIRTUES):
        return f"You wrote about {_noun(topic)}. {praised}"
    where = f"of {name}" if name else "here"
    return f"You wrote about {_noun(topic)}, a strong point {where} according to {who}"


def _noun(topic: str) -> str:
    return topic if topic[1:] != topic[1:].lower() else topic.lower()


def _of_ratings(reason: Reason, name: str | None, top: float) -> str:
    if reason.mean is None:
        return f"Be the first to rate {name or 'it'}."
    mean = f"{reason.mean:.1f} out of {top:g} over {reason.reviews:,} ratings"
    if reason.brand:
        return f"{f'{name} is from' if name else 'From'} {reason.brand}, whose products average {mean}."
    if reason.reviews < FEWEST_RATINGS:
        first = "its first reviewer" + "s" * (reason.reviews > 1)
        return f"{name or 'It'} was rated {round(reason.mean, 1):g} out of {top:g} by {first}."
    return f"{name or 'It'} averages {mean}."


def _with_full_stop(sentence: str) -> str:
    """End a sentence that has no mark, unless its script has no capitals and so may have another stop."""
    return sentence + "." * (sentence[-1].isalnum() and sentence != sentence.lower())
