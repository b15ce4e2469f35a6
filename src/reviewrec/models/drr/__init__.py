"""DRR, the dynamic review-based recommender, in its three forms."""
