"""This package holds Numba kernels on NumPy arrays, and the decorators that compile them."""
