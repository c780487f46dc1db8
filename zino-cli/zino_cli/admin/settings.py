"""The settings in force as a flat list: each value, where it came from, and no secret."""

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from zino_common.config import variables
from zino_common.config_file import loader
from zino_common.typed import KeyPath, dotted

HIDDEN = "(hidden)"
_URL_PASSWORD = re.compile(r"(?<=://)[^/@\s]+(?=@)")
_DEFAULT = re.compile(r"(?<=:-)[^}]+")
_SECRET_NAME = "auth|key|token|secret|cookie|pass|sig"
_QUERY_SECRET = re.compile(rf"([?&][^=&]*(?:{_SECRET_NAME})[^=&]*=)[^&]+", re.IGNORECASE)


@dataclasses.dataclass
class Setting:
    key: str
    value: Any
    origin: str
    exposed: bool = False
    """Whether a secret stands in the file itself."""


def load(path: Path) -> list[Setting]:
    document = loader.read(path)
    settings = []
    for keys, value in _leaves(dataclasses.asdict(loader.interpret(document)), ()):
        shown = _shown(keys, value)
        origin = document.origins.get(keys, "default")
        # Any header may hold a secret, but most that are written out hold none.
        harmless = keys[2:3] == ("headers",) and not re.search(_SECRET_NAME, str(keys[-1]).lower())
        settings.append(Setting(dotted(keys), shown, origin, shown != value and not harmless))
    return settings


def exposures(settings: list[Setting]) -> list[str]:
    advice = "every local user can read it; use `sudo zino-cli secret set NAME` and write ${NAME}"
    return [f"{s.origin}: {s.key} holds a secret, and {advice}" for s in settings if s.exposed]


def _leaves(value: Any, keys: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _leaves(item, (*keys, key))
    else:
        yield keys, value


def _shown(keys: KeyPath, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if loader.is_secret(keys) and value not in ("", "sqlite"):
        if keys[-1] == "proxy":
            return _URL_PASSWORD.sub(HIDDEN, value) if "${" not in value else value
        only_a_reference = variables.names(value) and re.fullmatch(
            r"([A-Z][a-z]+ )?\$\{[^}]*\}", value
        )
        return _DEFAULT.sub(HIDDEN, value) if only_a_reference else HIDDEN
    return _QUERY_SECRET.sub(rf"\1{HIDDEN}", _URL_PASSWORD.sub(HIDDEN, value))
