"""This package implements MAHR, the multi-level attentional and hybrid-prediction-based recommender."""
