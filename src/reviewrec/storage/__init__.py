"""The model folder: its files, its journal, erasure and migrations."""
