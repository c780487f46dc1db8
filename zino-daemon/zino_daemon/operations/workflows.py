"""Workflows."""

from .asked import Table

TABLE: Table = {}
