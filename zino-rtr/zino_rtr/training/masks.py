"""Masks secrets in a conversation's texts: those that the host tools mask, and pasted keys."""

import json
import re
from typing import Any

from zino_common.host import secrets

# Stands for the mask until the end. No pattern takes it for a value, as they would the mask itself.
_HELD = "&\ue000"
_PEM = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_PRIVATE_KEY = re.compile(
    rf"-----BEGIN {_PEM}(?:(?:(?!-----BEGIN ).){{0,20000}}?-----END {_PEM}"
    # A long output may have lost either end.
    r"|(?:(?:\s|\\[nr])++[A-Za-z0-9+/=]{8,}+)*+)"
    rf"|(?:^[A-Za-z0-9+/=]{{1,80}}+\r?\n){{1,100}}+-----END {_PEM}",
    re.DOTALL | re.MULTILINE,
)
_SHAPES = (
    r"sk-(?=[\w-]{0,200}[A-Z0-9])[\w-]{16,}",  # OpenAI, Anthropic and those that follow them
    r"[sr]k_(?:live|test)_\w{16,}",  # Stripe
    r"(?:gh[pousr]|github_pat|hf|gsk|npm)_(?=\w{0,200}[A-Z0-9])\w{20,}",
    r"(?:glpat|xai|pypi|xox[abeprs]|xapp)-(?=[\w-]{0,200}[A-Z0-9])[\w-]{20,}",
    r"A[KS]IA[A-Z0-9]{16}\b",  # AWS
    r"AIza[\w-]{35}",  # Google
    r"zino_[0-9a-f]{64}",
    r"AGE-SECRET-KEY-1[A-Z0-9]+",
    r"eyJ[\w-]{8,4096}+\.eyJ[\w-]{8,}+\.[\w-]*",  # JSON Web Tokens
    r"\$(?:y|gy|[1567]|2[abxy]|apr1)\$[\w./$=]{20,}",  # Password hashes
)
_KEY = re.compile(rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))(?:{'|'.join(_SHAPES)})", re.ASCII)
# The host's masks know most of these too, but would take a closing quote with the value.
_INTRODUCED = re.compile(
    r"""(\bBearer[ \t]+|\bAuthorization: (?:Basic|Token) |\b(?:Private|Preshared)Key[ \t]*=[ \t]*"""
    r"""|\b(?:password|passphrase|token|api key) is (?=[^\s"']{0,200}\d)["'`]?)[^\s"'`\\&]+""",
    re.IGNORECASE,
)
_COMMAND = re.compile(r"\b(?:mysql\w*|mariadb[\w-]*|sshpass|redis-cli|curl) [^\n;|&]+")


def masked(text: str) -> str:
    """A line of JSON, such as a tool's declaration or a result, stays valid."""
    lines = _PRIVATE_KEY.sub(_HELD, text).split("\n")
    return "\n".join(map(_line, lines)).replace(_HELD, secrets.MASK)


def masked_value(value: Any, name: str = "") -> Any:
    """Any JSON value. `name` is the key that it stands under."""
    match value:
        case dict():
            return {_held(key): masked_value(inner, key) for key, inner in value.items()}
        case list():
            return [masked_value(inner, name) for inner in value]
        case None | bool() | "":
            return value
        case _ if secrets.masked(f"{name}=x").endswith(f"={secrets.MASK}"):
            return secrets.MASK
    return masked(value) if isinstance(value, str) else value


def _held(key: str) -> str:
    return _KEY.sub(secrets.MASK, key)


def _line(line: str) -> str:
    if line.lstrip().startswith(("{", "[")):
        try:
            value = json.loads(line)
            safe = masked_value(value)
            return line if safe == value else json.dumps(safe, ensure_ascii=False)
        except (ValueError, RecursionError):
            pass
    line = _INTRODUCED.sub(rf"\1{_HELD}", _KEY.sub(_HELD, line))
    line = secrets.masked(line).replace(secrets.MASK, _HELD)
    return _COMMAND.sub(lambda command: secrets.masked_command(command[0].split(" ")), line)
