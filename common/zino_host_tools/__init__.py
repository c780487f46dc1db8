"""The read-only host tools, which run outside any sandbox: in zino-cli, or else in zino-exc."""
