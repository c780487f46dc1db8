"""ZINO's folders in the user's home, by the XDG rules."""

import os


def config() -> str:
    return _folder("XDG_CONFIG_HOME", "~/.config")


def state() -> str:
    return _folder("XDG_STATE_HOME", "~/.local/state")


def cache() -> str:
    return _folder("XDG_CACHE_HOME", "~/.cache")


def _folder(variable: str, default: str) -> str:
    # A relative one is void: it would let the working folder vouch for itself.
    named = os.environ.get(variable, "")
    return os.path.join(named if os.path.isabs(named) else os.path.expanduser(default), "zino")
