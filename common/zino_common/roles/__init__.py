"""Agents and skills, and the files and bundles that define them."""
