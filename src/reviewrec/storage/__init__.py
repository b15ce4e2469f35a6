"""Store a model in a folder, with its journal, erasure and migrations."""
