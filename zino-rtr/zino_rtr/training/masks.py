"""Masks secrets in a conversation's texts: those that the host tools mask, and private keys."""

import json
import re
from typing import Any

from zino_host_tools import assignments, secrets

_PEM = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_PRIVATE_KEY = re.compile(
    rf"-----BEGIN {_PEM}(?:(?:(?!-----BEGIN ).){{0,20000}}?-----END {_PEM}"
    # A long output may have lost either end.
    r"|(?>(?>\s|\\[nr])++[A-Za-z0-9+/=]{8,}+)*+)"
    rf"|(?>^[A-Za-z0-9+/=]{{1,80}}+\r?\n){{1,100}}+-----END {_PEM}",
    re.DOTALL | re.MULTILINE,
)
_TOLD = re.compile(
    r"""(\b(?:password|passphrase|token|api key) is (?=[^\s"']{0,200}\d)["'`]?)[^\s"'`\\&]+""",
    re.IGNORECASE,
)


def masked(text: str) -> str:
    """A line of JSON, such as a tool's declaration or a result, stays valid."""
    lines = _PRIVATE_KEY.sub(secrets.MASK, text).split("\n")
    return "\n".join(map(_line, lines))


def masked_value(value: Any, name: str = "") -> Any:
    """Any JSON value. `name` is the key that it stands under."""
    match value:
        case dict():
            return {secrets.masked(key): masked_value(inner, key) for key, inner in value.items()}
        case list():
            return [masked_value(inner, name) for inner in value]
        case None | bool() | "":
            return value
        case _ if assignments.is_secret(name):
            return secrets.MASK
    return masked(value) if isinstance(value, str) else value


def _line(line: str) -> str:
    if line.lstrip().startswith(("{", "[")):
        try:
            value = json.loads(line)
            safe = masked_value(value)
            return line if safe == value else json.dumps(safe, ensure_ascii=False)
        except (ValueError, RecursionError):
            pass
    return secrets.masked(_TOLD.sub(rf"\1{secrets.MASK}", line))
