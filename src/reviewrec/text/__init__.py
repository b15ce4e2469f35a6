"""This package tokenises, masks and encodes review text."""
