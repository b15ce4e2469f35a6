"""The HTTP service: see docs/serving.md.

``server`` listens, ``guard`` decides who gets in, ``routes`` are the calls, and ``engine`` runs them on a
model that follows its folder.
"""
