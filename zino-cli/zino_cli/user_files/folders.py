"""ZINO's folders in the user's home, by the XDG rules, and the folders that the user trusts."""

import itertools
import json
import os
from pathlib import Path

from zino_common.errors import ZinoError

from .. import xdg

FORMAT = 1


def config_folder() -> Path:
    return Path(xdg.folder("CONFIG"))


def state_folder() -> Path:
    return Path(xdg.folder("STATE"))


def cache_folder() -> Path:
    return Path(xdg.folder("CACHE"))


class Trust:
    """The folders whose instructions, agents, skills and tools zino-cli may send."""

    def __init__(self) -> None:
        self._path = config_folder() / "trust.json"
        self.folders: list[str] = []
        self.told: list[str] = []
        """The untrusted folders that the user has been told about."""
        if os.path.exists(self._path):
            self._load()

    def down_to(self, folder: Path) -> list[Path]:
        """From the outermost trusted folder that holds this one. Empty if none does."""
        around = [*reversed(folder.parents), folder]
        return list(itertools.dropwhile(lambda place: str(place) not in self.folders, around))

    def save(self) -> None:
        from .. import system

        self._path.parent.mkdir(parents=True, exist_ok=True)
        stored = {"format": FORMAT, "folders": self.folders, "told": self.told[-1000:]}
        system.write(self._path, json.dumps(stored, indent=2) + "\n", 0o600)

    def _load(self) -> None:
        try:
            stored = json.loads(self._path.read_bytes())
        except (OSError, ValueError):
            stored = None
        match stored:
            case {"format": 1, "folders": list(folders), "told": list(told)}:
                self.folders, self.told = list(map(str, folders)), told
            case _:
                advice = "remove it, then trust your folders again"
                raise ZinoError("config", f"cannot read {self._path} as format {FORMAT}; {advice}")
