"""Which files count as documents. Light to import, as zino-cli asks too."""

import os
import stat
from collections.abc import Callable, Iterator

from ..errors import ZinoError

MAX_BYTES = 32 * 1024 * 1024
PARSER_VERSION = 1
"""Raise it when the same bytes would give other passages: every document is then read again."""

_KINDS = {kind: kind for kind in ("txt", "md", "pdf", "csv", "html", "json")}
_KINDS |= {"markdown": "md", "tsv": "csv", "htm": "html", "jsonl": "json"}


def kind(name: str) -> str:
    if found := _KINDS.get(os.path.splitext(name)[1][1:].lower()):
        return found
    raise unreadable("its type is not supported; save it as txt, md, pdf, csv, html or json")


def unreadable(reason: str) -> ZinoError:
    """The fault of one document, which says nothing about the next."""
    return ZinoError("unreadable", reason)


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise unreadable(f"it is larger than {MAX_BYTES >> 20} MiB; split it")


def under(top: str, refused: Callable[[OSError], None]) -> Iterator[str]:
    """The file itself, or a folder's files but the hidden ones. Links to folders are not taken."""
    if not os.path.isdir(top):
        yield top
        return
    for folder, folders, names in os.walk(top, onerror=refused):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (os.path.join(folder, n) for n in sorted(names) if not n.startswith("."))


def in_folder(top: str, refused: Callable[[OSError], None]) -> dict[str, str]:
    """The path of each document, by its name within the folder."""
    return {name_of(os.path.relpath(path, top)): path for path in under(top, refused)}


def name_of(path: str) -> str:
    """A path need be neither UTF-8 nor one line. Escapes keep two such names apart."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in path)


def read(path: str) -> bytes:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise unreadable("it is not a regular file")
        kind(path)
        check_size(status.st_size)
        with open(path, "rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise unreadable(f"it cannot be read: {error.strerror}") from None
