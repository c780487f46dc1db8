"""The providers in etc/presets.yaml."""

from dataclasses import dataclass
from functools import cache

from . import files, yamlfile


@dataclass
class Preset:
    base_url: str
    key_name: str | None = None
    """The usual name of its key, if it needs one."""
    suggested_model: str | None = None
    """An inexpensive one, for a first try."""


@cache
def presets() -> dict[str, Preset]:
    return yamlfile.read(files.shipped() / "presets.yaml").decode(dict[str, Preset])
