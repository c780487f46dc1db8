"""`${NAME}` and `${NAME:-default}`."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from ..errors import ZinoError
from ..text import decode_text

_REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}")


def names(text: str) -> list[str]:
    return [match[1] for match in _REFERENCE.finditer(text)]


def expand(text: str, lookup: Callable[[str], str | None] = os.environ.get) -> str:
    """Raises KeyError for a name with no value and no default."""

    def value(match: re.Match[str]) -> str:
        found = lookup(match[1])
        if found is None and match[2] is None:
            raise KeyError(match[1])
        return found or match[2] or ""

    return _REFERENCE.sub(value, text)


def secret(text: str, key: str) -> str:
    """Resolve a secret's place from this service's systemd credentials, else its environment."""
    try:
        return expand(text, _credential).strip()
    except KeyError as error:
        name = error.args[0]
        advice = f"run `sudo zino-cli secret set {name}`, or export it for a standalone daemon"
        raise ZinoError("config", f"{key} needs {name}, which is not set; {advice}") from None


def _credential(name: str) -> str | None:
    if folder := os.environ.get("CREDENTIALS_DIRECTORY"):
        # systemd names the files of a folder that is loaded as `secret` so.
        for path in (Path(folder, f"secret_{name}"), Path(folder, name)):
            if path.is_file():
                return decode_text(path.read_bytes(), f"the secret {name}")
    return os.environ.get(name)
