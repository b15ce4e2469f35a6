"""This package holds what several parts learn from reviews: biases, embeddings and word sentiment."""
