"""Tokens with their character spans, the vocabulary and word vectors."""
