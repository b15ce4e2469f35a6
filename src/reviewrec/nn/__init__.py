"""Torch layers that the models share, and the fused kernels behind them."""
