"""Reading files, the Reviews table, the history rule, splits and the synthetic sample."""
