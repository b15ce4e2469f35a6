"""This package says what needs attention: falling ratings, rising complaints, safety reports and bursts."""
