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
    "Defects": "being reliable",
    "Ease of cleaning": "being easy to clean",
    "Ease of use": "being easy to use",
    "Formula change": "its formula",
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
    "Smell": "its scent",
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
_DELICATE = frozenset(
    {"Breakouts", "Dark circles", "Dark spots", "Hair", "Pores", "Side effects", "Weight", "Wrinkles"}
)
_WITH_ARTICLE = frozenset({"Bathroom", "Battery", "Beach", "Camera", "Ending", "Pool", "Story", "View"})

_FAIR, _GOOD = 0.65, 0.75  # of the rating scale. A mean below the first is no reason at all.

NAMELESS = "This one"
"""This subject rewords a reason without the item's name."""

FEWEST_COUNTED = 3
"""Less praise is only quoted, with no claim about its topic, which may have been misread."""

FEWEST_RATINGS = 5
"""Fewer ratings are told of only if there is nothing else to say, and less praise only with a quotation."""

VAGUE_TOPICS = frozenset(
    {"Amount", "Defects", "Delivery", "Formula change", "Ingredients", "Material", "Quality", "Results"}
)
"""To have mentioned one of these says little of a person, and praise for it little without a quotation."""


class Reason(NamedTuple):
    """These are the fields of one reason, which a list has as its ``reason_`` columns.

    Attributes:
        positive, reviews: The family's reviews that praise the topic, and those that mention it. With no
            topic, ``reviews`` counts the ratings behind the ``mean``.
        like, like_rating: A similar item that the person liked or bought, and their rating of it.
        mean: The family's mean rating or, for the kind ``brand``, that brand's.
        brand: The item's brand, if the reason names it.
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


def worded(reason: Reason, scale: Scale, like_name: str | None, subject: str | None = None) -> str:
    """Word a reason. With a ``subject``, such as the item's name, the words are unlike those without."""
    sentences = []
    if reason.like is not None:
        rating = reason.like_rating
        known = "bought" if rating is None else f"rated {rating:g} out of {scale.high:g}"
        other = f"{like_name}, which" if like_name else "an item that"
        sentences.append(f"An alternative to {other} you {known}.")
    if reason.topic:
        ending = f": “{_with_full_stop(reason.quote)}”" if reason.quote else "."
        sentences.append(_of_topic(reason, reason.topic, subject) + ending)
    else:
        if reason.highlights:
            sentences.append(as_sentence(reason.highlights, subject))
        # What the person liked, or what the item is for, says more than a brand or a rating or two.
        is_well_rated = reason.kind != "brand" and speaks_well(reason.reviews, reason.mean, scale)
        unused = subject if subject and not (sentences and sentences[-1].startswith(subject)) else None
        if is_well_rated or unused or not sentences:
            sentences.append(_of_ratings(reason, unused, scale))
    if reason.brand and reason.brand not in " ".join(sentences):
        sentences.append(f"From {reason.brand}.")
    return " ".join(sentences)


def praised_for(topic: str) -> str:
    """Say what praise on a topic is for, as in "being gentle"."""
    return _PRAISED_FOR.get(topic, f"its {_noun(topic)}")


def speaks_well(ratings: int, mean: float | None, scale: Scale) -> bool:
    """Say whether so many ratings with this mean are a selling point."""
    return mean is not None and ratings >= FEWEST_RATINGS and _share(mean, scale) >= _GOOD


def _share(mean: float, scale: Scale) -> float:
    return (mean - scale.low) / (scale.high - scale.low or 1)


def _of_topic(reason: Reason, topic: str, subject: str | None) -> str:
    positive = reason.positive or 0
    if positive < FEWEST_COUNTED:
        return f"A reviewer{f' of {_mid_sentence(subject)}' if subject else ''} says"
    some = "all" if positive == reason.reviews else f"{positive:,} of"
    who, virtue = f"{some} {reason.reviews:,} reviewers who mention it", praised_for(topic)
    if reason.kind == "better":  # the person liked the other item, so nothing is said against it
        return f"{subject or NAMELESS} gets even more praise for {virtue}, from {who}"
    if reason.kind != "mentioned" or topic in _DELICATE:
        return f"{f'{subject} is praised' if subject else 'Praised'} for {virtue} by {who}"
    opening = f"You wrote about {'the ' * (topic in _WITH_ARTICLE)}{_noun(topic)}"
    if topic in _PRAISED_FOR and topic not in _VIRTUES:
        return f"{opening}. {subject or NAMELESS} is praised for {virtue} by {who}"
    where = f"of {_mid_sentence(subject)}" if subject else "here"
    return f"{opening}, a strong point {where} according to {who}"


def _mid_sentence(subject: str) -> str:
    return subject.lower() if subject == NAMELESS else subject


def _noun(topic: str) -> str:
    return topic if topic[1:] != topic[1:].lower() else topic.lower()


def _of_ratings(reason: Reason, subject: str | None, scale: Scale) -> str:
    ratings, it = reason.reviews, _mid_sentence(subject or "it")
    if reason.mean is None:
        return f"Be the first to rate {it}."
    mean = f"{reason.mean:.1f} out of {scale.high:g} over {ratings:,} ratings"
    if reason.kind == "brand":
        return f"{f'{subject} is from' if subject else 'From'} {reason.brand}, whose products average {mean}."
    if ratings < FEWEST_RATINGS:
        if _share(reason.mean, scale) < _GOOD:
            return f"Be one of the first to rate {it}."
        first = "its first reviewer" + "s" * (ratings > 1)
        rated = f"{subject} was rated" if subject else "Rated"
        return f"{rated} {round(reason.mean, 1):g} out of {scale.high:g} by {first}."
    if _share(reason.mean, scale) < _FAIR:
        return f"{ratings:,} customers have tried and rated {it}."
    return f"{subject or 'It'} averages {mean}."


def _with_full_stop(sentence: str) -> str:
    """End a sentence that has no mark, unless its script has no capitals and so may have another stop."""
    return sentence + "." * (sentence[-1].isalnum() and sentence != sentence.lower())
