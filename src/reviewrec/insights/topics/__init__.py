"""This package says what customers say: summaries by topic, the opinions of any text, and search."""
