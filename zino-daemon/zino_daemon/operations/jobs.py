"""Jobs."""

from .asked import Table

TABLE: Table = {}
