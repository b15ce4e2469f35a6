"""What items' reviews talk about, and how that changes through time."""
