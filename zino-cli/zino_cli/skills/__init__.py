"""Fetching and installing skills."""
