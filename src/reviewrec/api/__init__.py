"""Provide the documented Python interface: models, live folders, training and batch jobs."""
