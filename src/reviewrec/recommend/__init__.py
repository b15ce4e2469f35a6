"""This package makes top-k lists in two stages: candidate generation, then learning to rank.

``ranker`` learns an ``item_index`` and a ``scoring_network``, which scores ``candidates`` by their
``features``. ``catalogue`` joins those to the reviews known now. ``top_k`` and ``similar`` answer,
and ``reasons`` says why.
"""
