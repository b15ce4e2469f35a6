"""This package is the app for a shop's owner: see docs/app.md.

``app`` holds its scripts and ``page`` makes one HTML page of them. The app reads its data in named parts,
which ``shop``, ``products``, ``words`` and ``clauses`` compute as plain JSON values. ``document`` packs the
parts into the page, to make the report. The service sends the same parts on request.
"""
