"""This package compares models on the same rows, and runs tuning, ablations and sweeps."""
