"""This package reads the files and tables that people have: see docs/data.md.

``sources`` and ``files`` turn an input into tables, ``roles`` finds their columns by their ``naming``
and their ``profiles``, ``rows`` parses the cells, and ``reviews`` or ``pairs`` puts the result together.
"""

from reviewrec.data.account import Account
from reviewrec.io.reading.database import Database
from reviewrec.io.reading.orders import read_items, read_orders
from reviewrec.io.reading.pairs import read_pairs, read_users
from reviewrec.io.reading.reviews import read_reviews
from reviewrec.io.reading.summary import inspect

__all__ = [
    "Account",
    "Database",
    "inspect",
    "read_items",
    "read_orders",
    "read_pairs",
    "read_reviews",
    "read_users",
]
