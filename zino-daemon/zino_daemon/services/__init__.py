"""The daemon's side of its services: which there are, their tickets, and their crashes."""
