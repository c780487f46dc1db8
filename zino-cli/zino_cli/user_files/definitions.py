"""Finds the user's and a trusted folder's agents, skills and tools."""

import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from ..terminal.output import complain, visible
from .folders import Trust, config_folder

ORIGIN = ".zino-origin.json"
"""In a skill that was installed: from where, and with what hash."""
IGNORED = (".git", "__pycache__", ORIGIN)

_KINDS = ("agents", "skills", "tools")
_IN_A_FOLDER = (".claude/skills", ".agents/skills", *(f".zino/{kind}" for kind in _KINDS))
_MAX_ENTRIES = 20_000
_MAX_DEPTH = 16

Listing = dict[str, tuple[str, os.stat_result]]
"""Each file's real path and status, by its path in a bundle."""
Definitions = dict[str, tuple[Path, Path]]
"""By names such as skills/pdf: where each lies, and the folder that it must not lead out of."""


def left_out(what: object, why: str) -> None:
    complain(visible(f"{what} is left out: {why}"))


def of_user() -> Definitions:
    own = Path(os.path.realpath(config_folder()))
    return dict(found for kind in _KINDS for found in _definitions(own / kind, own))


def of_folder() -> Definitions:
    """From the trusted folder down to the working one. The nearer replaces its namesake whole."""
    try:
        here = Path.cwd()
    except OSError:
        return {}
    trusted = Trust().down_to(here)
    places = [folder / name for folder in trusted for name in _IN_A_FOLDER]
    return dict(found for place in places for found in _definitions(place, trusted[0]))


def places_in(folder: Path) -> list[Path]:
    return [folder / name for name in _IN_A_FOLDER if os.path.isdir(folder / name)]


def listing(
    name: str, top: Path, root: Path, skip: Callable[[object, str], None] = left_out
) -> Listing:
    """One definition's files. A link is followed only as far as it stays in `root`."""
    found: Listing = {}
    pending, seen = [(name, str(top), True)], 0
    while pending:
        inner, path, may_be_link = pending.pop()
        if (seen := seen + 1) > _MAX_ENTRIES or inner.count("/") >= _MAX_DEPTH:
            skip(top, "it has too many files or levels, or a link that leads in a circle")
            return {}
        real = os.path.realpath(path) if may_be_link else path
        try:
            if may_be_link and not Path(real).is_relative_to(root):
                skip(path, f"it leads out of {root}")
            elif stat.S_ISREG((status := os.stat(real)).st_mode):
                found[inner] = (real, status)
            elif stat.S_ISDIR(status.st_mode):
                with os.scandir(real) as entries:
                    wanted = (each for each in entries if each.name not in IGNORED)
                    pending += [(f"{inner}/{e.name}", e.path, e.is_symlink()) for e in wanted]
            else:
                skip(path, "it is neither a file nor a folder")
        except OSError as error:
            skip(path, str(error.strerror))
    return found


def content(real: str, status: os.stat_result) -> bytes:
    with open(os.open(real, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return file.read(status.st_size)


def _definitions(place: Path, root: Path) -> Iterator[tuple[str, tuple[Path, Path]]]:
    try:
        names = sorted(name for name in os.listdir(place) if name[0] != ".")
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        return left_out(place, str(error.strerror))
    for name in names:
        if name.endswith(".yaml") if place.name == "tools" else os.path.isdir(place / name):
            yield f"{place.name}/{name}", (place / name, root)
