"""The fused CPU kernels, on NumPy arrays."""
