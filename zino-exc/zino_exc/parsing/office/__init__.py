"""Reads what office programs save: docx, odt and xlsx."""
