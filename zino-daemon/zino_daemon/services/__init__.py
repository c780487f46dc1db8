"""The services in use, and what is done about one that keeps crashing."""
