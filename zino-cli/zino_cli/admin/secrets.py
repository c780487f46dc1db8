"""The root-only files that systemd hands to each service as credentials."""

import getpass
import re
import sys
from pathlib import Path

from zino_common.errors import ZinoError, brief
from zino_common.text import decode_text

from .. import system

FOLDER = Path("/etc/zino/secrets")
SERVICES = ("rtr", "mem", "exc")
MAX_BYTES = 16 * 1024


def path_of(service: str, name: str) -> Path:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,99}", name):
        # Not shown whole: it may be the key itself, typed in the wrong place.
        problem = f"{brief(name, 6)} is no name for a secret"
        raise ZinoError("usage", f"{problem}; use letters, digits and '_', as in LLM_API_KEY")
    return FOLDER / service / name


def read_value(prompt: str) -> str:
    """From a prompt that doesn't echo, or else from piped input."""
    try:
        piped = None if sys.stdin.isatty() else sys.stdin.buffer.read(MAX_BYTES + 1)
        value = getpass.getpass(prompt) if piped is None else decode_text(piped, "the secret")
    except EOFError:
        return ""
    if len(piped or value) > MAX_BYTES:
        raise ZinoError("usage", "a secret holds at most 16 KiB")
    return value.strip()


def store(service: str, name: str, value: str) -> None:
    path = path_of(service, name)
    for folder in (FOLDER, path.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    system.write(path, value, 0o600)
    _put_into_effect(service)


def remove(service: str, name: str) -> None:
    try:
        path_of(service, name).unlink()
    except FileNotFoundError:
        raise ZinoError("not_found", f"zino-{service} has no secret named {name}") from None
    _put_into_effect(service)


def listed() -> list[dict[str, str]]:
    paths = (path for service in SERVICES for path in sorted(FOLDER.glob(f"{service}/[!.]*")))
    return [{"name": path.name, "service": path.parent.name} for path in paths]


def _put_into_effect(service: str) -> None:
    """systemd loads credentials when a service starts. One that is asleep needs nothing."""
    if system.has_systemd():
        system.run("systemctl", "try-restart", f"zino-{service}.service*")
