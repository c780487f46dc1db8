"""Diagnoses."""

from .asked import Table

TABLE: Table = {}
