"""This package holds the torch layers that the models share."""
