"""Reading review files and tables, and writing tables of results."""
