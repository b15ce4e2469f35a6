"""What people will pick next: see docs/recommending.md.

``ranker`` learns the weights: an ``atlas`` of the items, and a ``network`` that scores ``candidates`` by
their ``features``. ``catalogue`` joins them to the reviews known now. ``lists`` and ``similar`` answer.
"""
