"""What the reviews are saying: explanations, useful reviews and drift."""
