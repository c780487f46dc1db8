"""Finds an administrator's extensions, and says how each is started."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from zino_common import files
from zino_common.errors import ZinoError, advise
from zino_common.text import glimpse

from ..sandbox.bubblewrap import Job, Mount

POINTS = ("before-prompt", "before-tool", "after-tool", "after-turn")

_NAME = re.compile(r"[0-9]+[-_].+")
_FIRST_LINE_BYTES = 1024


@dataclass(frozen=True)
class Extension:
    path: Path

    def __str__(self) -> str:
        return f"{self.path.parent.name}/{self.path.name}"

    def job(self) -> Job:
        """Raises ZinoError("config") if it can't be started."""
        try:
            if not self.path.is_file():
                raise ZinoError("config", "it is no file; restore it, or remove it and reload")
            with self.path.open("rb") as file:
                head = file.read(_FIRST_LINE_BYTES)
        except OSError as error:
            raise ZinoError("config", f"it cannot be read: {error.strerror}") from None
        if not os.access(self.path, os.X_OK):
            raise ZinoError("config", f"it is not executable; run: chmod +x {self.path}")
        inside = f"/run/zino/extension/{self.path.name}"
        first = glimpse(head).partition("\n")[0]
        if first.startswith("#!") and (first.endswith("\r") or not head.startswith(b"#!")):
            # The kernel knows neither CRLF nor a byte-order mark, so we do its part on a copy.
            interpreter = first[2:].strip().split(maxsplit=1)
            return Job([*interpreter, inside], files={inside: files.read_text(self.path)})
        return Job([inside], mounts=[Mount(inside, self.path.resolve())])


def load(folders: list[str]) -> dict[str, list[Extension]]:
    """For each point that has any, in order. What may be a misplaced guard is an error."""
    found: dict[str, dict[str, Extension]] = {}
    for top in folders:
        for place in _entries(Path(top, "extensions")):
            if place.name in POINTS:
                for path in _entries(place):
                    if not _NAME.fullmatch(path.name):
                        advice = f"name it like 50-{path.name}, or move it away"
                        raise ZinoError("config", f"{path} has no number; {advice}")
                    found.setdefault(place.name, {})[path.name] = Extension(path)
            elif place.is_dir():
                advice = advise(place.name, POINTS)
                raise ZinoError("config", f"{place} is no extension point; {advice}")
            elif _NAME.fullmatch(place.name) or os.access(place, os.X_OK):
                advice = f"move it into one of these folders: {', '.join(POINTS)}"
                raise ZinoError("config", f"{place} belongs to no extension point; {advice}")
    return {point: [named[name] for name in sorted(named)] for point, named in found.items()}


def _entries(folder: Path) -> list[Path]:
    try:
        return files.entries(folder) if os.path.lexists(folder) else []
    except OSError as error:
        advice = "it must be a folder that zino-exc can read"
        raise ZinoError("config", f"cannot read {folder}: {error.strerror}; {advice}") from None
