"""This package finds opinions in reviews: each clause with its topic and its sentiment.

``learning`` has a sentence encoder label a sample, and distils those labels into the linear models of an
``OpinionReader``. ``table`` reads the known reviews with it, each at most once.
"""
