"""The folders whose instructions the user lets zino-cli send."""

import json
import os
from pathlib import Path

from zino_common.errors import ZinoError

from . import homes

FORMAT = 1


def own_folder() -> Path:
    return Path(homes.config())


class Trust:
    def __init__(self) -> None:
        self._path = own_folder() / "trust.json"
        self.folders: list[str] = []
        self.told: list[str] = []
        """The untrusted folders that the user has been told about."""
        if os.path.exists(self._path):
            self._load()

    def root_of(self, folder: Path) -> Path | None:
        """The outermost trusted folder that holds this one."""
        around = [*reversed(folder.parents), folder]
        return next((place for place in around if str(place) in self.folders), None)

    def save(self) -> None:
        from . import system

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
