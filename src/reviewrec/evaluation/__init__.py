"""Comparing models on the same rows, and the experiments built on that: tuning, ablations and sweeps."""
