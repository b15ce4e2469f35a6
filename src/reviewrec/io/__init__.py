"""This package reads review files and tables, and writes tables of results."""
