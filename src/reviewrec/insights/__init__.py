"""This package finds an item's most useful reviews, and drift in their words."""
