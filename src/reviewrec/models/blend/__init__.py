"""The blend is the default model. ``predictor.py`` says how its parts fit together."""
