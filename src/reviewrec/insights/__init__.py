"""What an item's reviews say: the most useful ones, and drift in their words."""
