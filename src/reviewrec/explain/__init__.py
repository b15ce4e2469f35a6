"""This package explains single predictions."""
