"""Durable SQLite databases, and the room that they need."""
