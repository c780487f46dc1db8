"""ZINO over HTTP: a plain client of the daemon's socket. Nothing here is public but the routes."""
