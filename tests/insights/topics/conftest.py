import numpy as np
import polars as pl
import pytest

import reviewrec as rr

SENTENCES = {
    ("Packaging", -1): ["The pump is broken", "The bottle leaks badly", "Its pump clogs"],
    ("Packaging", 1): ["The packaging is beautiful", "I love the bottle"],
    ("Smell", -1): ["It smells awful", "The scent is too strong", "It has a nasty odor"],
    ("Smell", 1): ["It smells lovely", "The scent is wonderful"],
    ("Price", -1): ["It is overpriced", "The price is too high"],
    ("Price", 1): ["Great price", "It is very affordable"],
    ("Hydration", -1): ["It dried out my skin", "Not moisturizing at all"],
    ("Hydration", 1): ["Very hydrating", "It keeps my skin moisturized"],
}
TOPICS = ["Packaging", "Smell", "Price", "Hydration"]
FOOTER = "Posted through our customer panel, where delivery is always fast and the price is right."
GIFT = "This was gifted by the brand."


@pytest.fixture(scope="session")
def planted():
    """Twelve creams. The pump of c0 fails, and c1 stinks. ``said`` lists each review's topics and signs."""
    rng, rows = np.random.default_rng(0), []
    for number in range(720):
        item = number % 12
        said = [(topic, 1 if rng.random() < 0.8 else -1) for topic in TOPICS if rng.random() < 0.4]
        if item < 2 and rng.random() < 0.6:
            said = [each for each in said if each[0] != TOPICS[item]] + [(TOPICS[item], -1)]
        gifted = item == 2 and number % 24 == 2
        parts = [f"{rng.choice(SENTENCES[each])}{' freebie' * gifted}." for each in said]
        parts += [f"I have had it for {number} days.", *[FOOTER] * (number % 5 == 0), *[GIFT] * gifted]
        rating = max(1, 5 - sum(1 + (topic in TOPICS[:2]) for topic, sign in said if sign < 0))
        rows.append(
            {"user": f"u{number}", "item": f"c{item}", "rating": rating, "text": " ".join(parts)}
            | {"review_id": f"r{number}", "said": [f"{topic}{sign:+}" for topic, sign in said]}
        )
    return pl.DataFrame(rows).with_columns(
        time=pl.datetime(2024, 1, 1) + pl.duration(hours=pl.int_range(720) * 9)
    )


@pytest.fixture(scope="session")
def creams(planted, tmp_path_factory):
    """The folder of a model of those reviews, to be copied and not changed."""
    folder = tmp_path_factory.mktemp("creams") / "model"
    brands = {"item": [f"c{n}" for n in range(12)], "brand": ["Acme", "Bolt", "Bolt"] * 4}
    rr.Bias().fit(rr.read_reviews(planted.drop("said"), items=brands)).save(folder)
    return folder


@pytest.fixture
def model(creams):
    return rr.load(creams)
