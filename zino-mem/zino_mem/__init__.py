"""Memory: channel history, searchable memories and notes."""
