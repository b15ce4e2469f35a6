"""The synthetic reviews are written from these templates.

``{product}``, ``{brand}`` and ``{number}`` are filled in for each review. Tuples of five run from the
worst sentiment to the best. A sentiment word or a complaint's word must appear nowhere else in this file.
"""

from typing import NamedTuple


class Aspect(NamedTuple):
    """An aspect holds the phrases in which people write about one side of a product.

    Attributes:
        subjects: Singular nouns, each of which suits every adjective.
        adjectives: For each of the five sentiment levels, separated by commas.
        faults: Specific findings of a useful review, when they are bad.
        merits: The same, when they are not.
    """

    subjects: tuple[str, ...]
    adjectives: tuple[str, str, str, str, str]
    faults: tuple[str, ...]
    merits: tuple[str, ...]


ASPECTS = {
    "build": Aspect(
        ("casing", "base", "housing", "construction", "frame", "plastic"),
        (
            "shoddy, flimsy, brittle",
            "thin, creaky, fragile",
            "adequate, ordinary",
            "sturdy, solid, durable",
            "indestructible, bombproof, flawless",
        ),
        (
            "a crack of {number} millimetres had opened in the casing",
            "the base had {number} deep scratches from normal use",
            "the frame had bent by {number} millimetres",
        ),
        (
            "the casing had survived {number} drops onto a tiled floor",
            "all {number} screws in the housing were still tight",
            "the frame held {number} kilos without bending",
        ),
    ),
    "design": Aspect(
        ("design", "finish", "colour", "styling", "shape", "trim"),
        (
            "hideous, ugly, garish",
            "dull, dated, drab",
            "plain, unremarkable",
            "neat, attractive, tasteful",
            "gorgeous, stunning, beautiful",
        ),
        (
            "the colour had faded in {number} places",
            "the finish was peeling along {number} centimetres of the edge",
            "the shape proved {number} centimetres too wide for a standard shelf",
        ),
        (
            "the colour still matched the photos after {number} washes with a cloth",
            "the finish wiped clean in {number} seconds",
            "the shape left {number} centimetres to spare on a standard shelf",
        ),
    ),
    "ease": Aspect(
        ("setup", "manual", "menu", "dial", "interface", "timer"),
        (
            "baffling, infuriating, unusable",
            "fiddly, awkward, confusing",
            "manageable, conventional",
            "simple, clear, straightforward",
            "effortless, foolproof, intuitive",
        ),
        (
            "changing one setting in the menu still took {number} presses",
            "I had found {number} mistakes in the manual",
            "the timer had reset itself {number} times",
        ),
        (
            "I could repeat the whole setup in {number} seconds",
            "the manual had answered all {number} of my questions",
            "the menu remembered all {number} of my settings",
        ),
    ),
    "performance": Aspect(
        ("performance", "output", "power", "speed", "operation"),
        (
            "abysmal, hopeless, pathetic",
            "weak, erratic, sluggish",
            "average, passable",
            "strong, reliable, consistent",
            "outstanding, phenomenal, superb",
        ),
        (
            "my meter showed the output {number} percent below the rated figure",
            "the power had cut out {number} times",
            "it needed {number} minutes to reach full speed",
        ),
        (
            "my meter showed the output {number} percent above the rated figure",
            "it could run for {number} hours at full power",
            "it reached full speed in {number} seconds",
        ),
    ),
    "value": Aspect(
        ("price", "cost", "pricing", "outlay"),
        (
            "outrageous, extortionate, absurd",
            "steep, excessive, inflated",
            "typical, tolerable",
            "fair, reasonable, affordable",
            "unbeatable, incredible, irresistible",
        ),
        (
            "spare parts had added {number} percent to the cost",
            "I had seen {number} similar models at half the price",
            "the running cost came to {number} percent more than advertised",
        ),
        (
            "I had checked {number} similar models and none matched the price",
            "the running cost came to {number} percent less than advertised",
            "the price still worked out {number} percent below its nearest rival",
        ),
    ),
    "service": Aspect(
        ("seller", "helpline", "support", "service", "courier"),
        (
            "appalling, rude, useless",
            "slow, careless, unhelpful",
            "acceptable, businesslike",
            "prompt, friendly, polite",
            "exemplary, wonderful, exceptional",
        ),
        (
            "the seller had ignored {number} of my messages",
            "I had spent {number} hours on hold to the helpline",
            "support had taken {number} days to send the wrong part",
        ),
        (
            "the seller had answered each message within {number} minutes",
            "the helpline had sorted out my question in {number} minutes",
            "support had sent a free spare within {number} hours",
        ),
    ),
}

OPINIONS = (
    "The {subject} is {adjective}{aside}.",
    "I find the {subject} {adjective}{aside}.",
    "To me the {subject} seems {adjective}{aside}.",
    "I would call the {subject} {adjective}{aside}.",
    "As for the {subject}, it is {adjective}{aside}.",
    "The {subject} turned out to be {adjective}{aside}.",
    "We all agree that the {subject} is {adjective}{aside}.",
    "For a {{product}} like this, the {subject} is {adjective}{aside}.",
    "Compared with the {{brand}}, the {subject} is {adjective}{aside}.",
    "I have to say that the {subject} is {adjective}{aside}.",
    "So far the {subject} has been {adjective}{aside}.",
)
# Most opinions end without an aside.
OPINION_ENDINGS = (
    ("", "", "", "", ", and there is no excuse for that", ", to put it mildly"),
    ("", "", "", "", ", which is a shame", ", I am sorry to say"),
    ("", "", "", "", ", no more and no less", ", I suppose"),
    ("", "", "", "", ", as I had hoped", ", which I appreciate"),
    ("", "", "", "", ", far beyond what I expected", ", and I do not say that lightly"),
)
FINDINGS = (
    "After {period} of daily use, {finding}.",
    "By the end of {period} of testing, {finding}.",
    "I kept notes for {period}, and by then {finding}.",
    "When I checked after {period}, {finding}.",
    "To give an example, {finding}.",
    "In case it helps anyone, {finding}.",
    "At the last count, {finding}.",
)
PERIODS = ("a week", "ten days", "two weeks", "three weeks", "a month")

OPENINGS = (
    "I bought this {product} for the spare room.",
    "This {product} replaces a {brand} that I had for years.",
    "I picked this {product} over the {brand} after a lot of reading.",
    "We needed a second {product} for the office.",
    "This {product} was a birthday present from my family.",
    "I ordered this {product} when we moved house.",
    "My old {brand} finally gave up, so I tried this {product}.",
    "A neighbour has the same {product}, so I knew roughly what to expect.",
    "I got this {product} for our holiday cottage.",
    "The {brand} was out of stock, so I went for this {product} instead.",
)
REMARKS = (
    "It came in a brown box with a leaflet.",
    "I use it most days.",
    "It sits on a shelf next to a {brand}.",
    "I also looked at the {brand} before deciding.",
    "A friend of mine has the {brand} version.",
    "The cable is about as long as my arm.",
    "I am no expert, so take this as one opinion.",
    "There is a {brand} logo on the plug.",
    "Everyone in the house has had a go with it by now.",
    "It is about the same size as the {brand}.",
    "I have not tried it with the {brand} adapter yet.",
    "Your needs may differ from mine, of course.",
    "It gets more use at weekends than during the week.",
    "I read quite a few reviews first.",
    "At work we have a {brand}, which is a different sort of thing.",
    "I have kept the packaging for now.",
    "The box says that it takes {brand} accessories.",
    "I usually put it away in a cupboard afterwards.",
    "Years ago I had a {product} made by {brand}.",
    "I will update this review if anything changes.",
    "It weighs about what you would guess from the pictures.",
    "Mine is plugged into a {brand} extension lead.",
)
CLOSINGS = (
    ("It is going back.", "Stay away from this {product}.", "I have asked for a refund.", "Never again."),
    ("I would not buy it again.", "Next time I will try the {brand}.", "On balance, look elsewhere."),
    (
        "It will do for now.",
        "I have mixed feelings about this {product}.",
        "I might keep it, or I might not.",
    ),
    ("On the whole I am pleased.", "I would buy this {product} again.", "It does what I bought it for."),
    ("I recommend it to anyone.", "I am very happy with this {product}.", "I would buy another tomorrow."),
)
TITLES = (
    ("Avoid", "A waste of money", "Terrible {product}", "Do not bother", "Worst {product} I have owned"),
    ("Disappointing", "Not for me", "Expected more", "A poor {product}", "Could be much better"),
    ("Just okay", "Mixed feelings", "A middling {product}", "Some ups, some downs", "It will do"),
    ("Good {product}", "Does the job", "Pretty good", "Mostly pleased", "A decent buy"),
    ("Great {product}", "Love it", "Just what I wanted", "Very happy", "Excellent {product}", "Recommended"),
)

PRODUCTS = (
    *("kettle", "blender", "toaster", "desk lamp", "fan", "heater", "radio", "speaker", "coffee grinder"),
    *("hair dryer", "food mixer", "rice cooker", "vacuum", "projector", "printer", "drill", "shaver"),
)
CHANGED_PRODUCT = "kettle"
OLD_COMPLAINT_WORDS = ("lid", "rattles")
OLD_COMPLAINTS = (
    "The lid rattles a little as it boils.",
    "One niggle is that the lid rattles.",
    "The lid rattles when I pour, though I can live with that.",
    "It rattles unless I press the lid down.",
)
NEW_COMPLAINT_WORDS = ("seal", "leaks")
NEW_COMPLAINTS = (
    "The seal leaks every time I fill it.",
    "Water leaks from the seal all over the counter.",
    "It leaks, because the seal does not fit.",
    "The seal has split, and now it leaks.",
    "Mine leaks around the seal at the bottom.",
)
