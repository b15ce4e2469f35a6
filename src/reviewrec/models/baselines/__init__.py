"""This package holds the baseline predictors that the two papers compare against, one in each file."""
