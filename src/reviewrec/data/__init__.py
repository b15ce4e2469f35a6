"""This package holds the table of reviews, the history rule, splits and the synthetic sample."""
