"""ZINO's folders in the user's home, by the XDG rules. Every start of zino-cli loads this."""

import os

_DEFAULTS = {"CONFIG": "~/.config", "STATE": "~/.local/state", "CACHE": "~/.cache"}


def folder(kind: str) -> str:
    # A relative one is void: it would let the working folder vouch for itself.
    named = os.environ.get(f"XDG_{kind}_HOME", "")
    return os.path.join(
        named if os.path.isabs(named) else os.path.expanduser(_DEFAULTS[kind]), "zino"
    )
