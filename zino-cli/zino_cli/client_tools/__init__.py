"""Tools that run in zino-cli, with the caller's rights. The daemon still decides."""
