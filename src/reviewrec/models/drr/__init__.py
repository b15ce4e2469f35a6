"""This package implements DRR, the dynamic review-based recommender, in its three forms."""
