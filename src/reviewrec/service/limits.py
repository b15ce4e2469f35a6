"""How much one request may ask. docs/serving.md lists these."""

BODY_BYTES = 5 * 2**20
PAIRS = 10_000
REVIEWS = 1_000
K = 1_000
ID_CHARACTERS = 1_000
TEXT_CHARACTERS = 100_000
WAITING = 1_000
"""Requests of one kind that may wait for their turn."""
