"""What several parts learn from reviews: biases, item vectors, word vectors and word sentiment."""
