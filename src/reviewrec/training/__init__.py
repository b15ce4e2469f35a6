"""This package holds the training loop, its batching, checkpoints and progress reports."""
