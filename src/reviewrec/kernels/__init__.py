"""Numba kernels on NumPy arrays, and how they are compiled."""
