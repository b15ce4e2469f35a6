"""This package detects change points in what items' reviews talk about."""
