"""This package finds what reviews tell a shop: topics, alerts, drift in words, and useful reviews."""
