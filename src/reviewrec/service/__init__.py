"""This package is the HTTP service: see docs/serving.md.

``server`` listens, ``middleware`` controls access, ``routes`` are the endpoints, and ``engine`` runs them on
a model that is reloaded when its folder changes.
"""
