"""These limits bound the size of a request. docs/serving.md lists them."""

BODY_BYTES = 5 * 2**20
PAIRS = 10_000
REVIEWS = 1_000
K = 1_000
ID_CHARACTERS = 1_000
TEXT_CHARACTERS = 100_000
WAITING = 1_000
"""This many requests of one kind may wait for their turn."""
