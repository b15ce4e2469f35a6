"""Recognise reviews by unknown authors.

Their ids are made up from Polars' hashes, which change with its version, and for a short review with the
rest of the table too. So between two tables only the content counts.
"""

import polars as pl

ANONYMOUS = "anonymous-"
DISTINCTIVE_LENGTH = 60
"""Two people do not write the same text of so many characters at the same time."""

IS_GUEST = pl.col("user").str.starts_with(ANONYMOUS)
IS_DISTINCTIVE = pl.col("text").str.len_chars() >= DISTINCTIVE_LENGTH
