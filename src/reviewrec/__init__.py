"""Learn from product reviews: who, what, stars, when, words."""
