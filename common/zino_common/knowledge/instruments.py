"""An instrument: a folder with a script, and a description by which it is recalled."""

import logging
import os
import shlex
from collections.abc import Callable
from pathlib import Path

from .. import files
from ..errors import ZinoError
from ..text import glimpse
from . import documents, passages

log = logging.getLogger(__name__)

_DESCRIPTION = "description.md"


def in_folder(top: str, refused: Callable[[OSError], None]) -> dict[str, str]:
    """The script of each that can run, by its name. So one which breaks is no longer recalled."""
    found = {}
    for folder in files.entries(Path(top)):
        try:
            if folder.is_dir():
                found[documents.name_of(folder.name)] = str(_script(folder))
        except OSError as error:
            refused(error)
        except ZinoError as error:
            log.warning("skipped instruments/%s: %s", folder.name, error)
    return found


def described(name: str, script: Path) -> tuple[bytes, list[passages.Passage]]:
    """All that its memory rests on, and the passages. `name` is its path in the sandbox."""
    description = _description(script.parent)
    command = shlex.quote(f"/{name}/{documents.name_of(script.name)}")
    # In every passage and at its front, as one is recalled alone and may be clipped.
    parts = passages.at("", description)
    told = [passages.Passage(f"Run {command} in the sandbox. {part.text}") for part in parts]
    return f"{command}\n{description}".encode(), told


def _script(folder: Path) -> Path:
    scripts = [path for path in files.entries(folder) if path.stem == "run" and path.is_file()]
    if len(scripts) != 1:
        problem = f"it has {len(scripts)} scripts named run or run.*"
        raise documents.unreadable(f"{problem}; it needs exactly one")
    if not (folder / _DESCRIPTION).is_file():
        raise documents.unreadable(f"it has no {_DESCRIPTION}; say there what it is for")
    (script,) = scripts
    if not os.access(script, os.X_OK):
        raise documents.unreadable(f"its script is not executable; run: chmod +x {script}")
    with script.open("rb") as file:
        line = file.readline(1024)
    if glimpse(line).startswith("#!") and (line[:2] != b"#!" or b"\r" in line):
        problem = "its script has CRLF line ends or a byte-order mark"
        raise documents.unreadable(f"{problem}; run: dos2unix {script}")
    return script


def _description(folder: Path) -> str:
    try:
        text = files.read_text(folder / _DESCRIPTION).strip()
    except ZinoError as error:
        raise documents.unreadable(error.message) from None
    if not text:
        raise documents.unreadable(f"its {_DESCRIPTION} is empty; say there what it is for")
    return text
