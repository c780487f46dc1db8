"""Reads AGENTS.md, CLAUDE.md and rules/*.md: the user's own, then those of a trusted folder."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from zino_common.errors import ZinoError
from zino_common.text import Unreadable, encoding_of, glimpse

from ..terminal.output import complain, visible
from .definitions import places_in
from .folders import Trust, config_folder

MAX_CHARACTERS = 100_000
MAX_FILES = 200


def read() -> list[dict[str, str]]:
    """From the general to the particular. A text that came before is not sent again."""
    found: dict[str, str] = {}
    room = MAX_CHARACTERS
    for name, path, root in _sources():
        text = _text(path, root)
        if not text.strip() or text in found:
            continue
        if room and len(found) < MAX_FILES:
            found[text[:room]] = glimpse(os.fsencode(name))
        if len(text) > room or len(found) == MAX_FILES:
            limit = f"{MAX_CHARACTERS:,} characters or {MAX_FILES} files"
            complain(f"instructions end at {limit}, which is in {visible(str(path))}")
            break
        room -= len(text)
    return [{"name": name, "text": text} for text, name in found.items()]


def files_in(folder: Path) -> list[Path]:
    named = [folder / name for name in ("AGENTS.md", "CLAUDE.md")]
    with contextlib.suppress(OSError):
        names = sorted(name for name in os.listdir(folder / "rules") if name[0] != ".")
        named += [folder / "rules" / name for name in names if name.lower().endswith(".md")]
    return [path for path in named if os.path.isfile(path)]


def _sources() -> Iterator[tuple[str, Path, Path]]:
    """Each file's name for the model, its path, and the folder that it must not lead out of."""
    own = Path(os.path.realpath(config_folder()))
    for path in files_in(own):
        yield f"user's {path.relative_to(own)}", path, own
    try:
        here = Path.cwd()
    except OSError:
        return
    trust = Trust()
    trusted = trust.down_to(here)
    for path in (path for folder in trusted for path in files_in(folder)):
        yield str(path.relative_to(trusted[0])), path, trusted[0]
    if not trusted and sys.stderr.isatty():
        # A home's .claude/skills are no project's, and to trust a home is to trust all in it.
        home = Path(os.path.realpath(os.path.expanduser("~")))
        around = [f for f in (*reversed(here.parents), here) if f != own]
        _warn_untrusted(trust, [f for f in around if files_in(f) or (f != home and places_in(f))])


def _warn_untrusted(trust: Trust, folders: list[Path]) -> None:
    if folders and (nearest := str(folders[-1])) not in trust.told:
        import shlex

        command = f"zino-cli trust {shlex.quote(nearest)}"
        complain(visible(f"{nearest} has instructions, which are sent only after: {command}"))
        trust.told.append(nearest)
        with contextlib.suppress(OSError, ZinoError):
            trust.save()


def _text(path: Path, root: Path) -> str:
    real = Path(os.path.realpath(path))
    if not real.is_relative_to(root):
        complain(visible(f"{path} is left out, as it leads out of {root}"))
        return ""
    try:
        with open(os.open(real, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            data = file.read(4 * (MAX_CHARACTERS + 2))
        encoding = encoding_of(data)
    except Unreadable as error:
        complain(visible(f"{path} is left out: {error.cause}"))
        return ""
    except OSError as error:
        complain(visible(f"{path} is left out: {error.strerror}"))
        return ""
    if encoding.note:
        complain(visible(f"{path}: {encoding.note}"))
    return encoding.decode(data).replace("\r\n", "\n").replace("\r", "\n")
