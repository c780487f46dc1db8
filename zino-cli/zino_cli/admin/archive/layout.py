"""Where an installation's files lie, and which of them a backup holds."""

import os
from dataclasses import dataclass
from pathlib import Path

from zino_common.config import variables
from zino_common.config.settings import SERVICES, Settings
from zino_common.config_file import loader
from zino_common.errors import ZinoError

from ... import system

FORMAT = 1
MANIFEST = "manifest.json"
CONFIG = "zino.yaml"
MAX_DEPTH = 200
STATES = ("daemon", *SERVICES)
"""The journal comes before zino-mem, so that a turn on its way there is in at least one."""

_POSTGRES = ("postgresql://", "postgres://")
_CONFIG_NAMES = """conf.d secrets prompts tools executors skills agents knowledge jobs workflows mcp
             extensions instruments embedder bridge host"""


@dataclass(frozen=True)
class Installation:
    config: Path

    @property
    def is_system(self) -> bool:
        return self.config == loader.DEFAULT_PATH

    @property
    def under_systemd(self) -> bool:
        return self.is_system and system.has_systemd()

    def config_names(self) -> list[str]:
        """The rest of its configuration. A standalone's folder may hold anything else too."""
        folder = self.config.parent
        names = os.listdir(folder) if self.is_system else _CONFIG_NAMES.split()
        own = (name for name in names if name != CONFIG and not name.startswith("."))
        return sorted(name for name in own if os.path.lexists(folder / name))

    def locations(self, file: Path | None = None) -> dict[str, str]:
        """`state_dir` and `socket`, as they would be if `file` were its configuration.

        Only these two are read, as other keys may need variables that only the daemon has.
        """
        data, found = loader.read(file or self.config).data or {}, {}
        for key in ("state_dir", "socket"):
            try:
                value = variables.expand(str(data.get(key) or getattr(Settings, key)))
            except KeyError as error:
                raise ZinoError("config", f"{key} needs the variable {error}; set it") from None
            found[key] = os.path.abspath(self.config.parent / os.path.expanduser(value))
        return found

    def keeps_memory_elsewhere(self) -> bool:
        """A secret that can't be read from here is taken for PostgreSQL's URL."""
        memory = (loader.read(self.config).data or {}).get("memory")
        store = memory.get("store") if isinstance(memory, dict) else None
        try:
            return variables.expand(str(store)).strip().startswith(_POSTGRES)
        except KeyError:
            return True


def is_database(parts: list[str]) -> bool:
    """One of ZINO's own. Whatever lies under zino-exc may have been written by a model."""
    return parts[0] == "state" and parts[1] != "exc" and parts[-1].endswith((".db", ".sqlite"))
