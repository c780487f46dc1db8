"""Reads a request's wording: what it tells ZINO to do, what it asks, and what it mentions."""
