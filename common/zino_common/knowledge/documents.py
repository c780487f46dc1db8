"""Which files count as documents. Light to import, as zino-cli asks too."""

import contextlib
import os
import re
import stat
from collections.abc import Callable, Iterator

from ..errors import ZinoError

MAX_BYTES = 32 * 1024 * 1024
PARSER_VERSION = 2
"""Raise it when the same bytes would give other passages: every document is then read again."""

TYPES = ("txt", "md", "pdf", "docx", "odt", "xlsx", "csv", "html", "json", "log")
ENCRYPTED = "it is encrypted; save a copy without a password"

_KINDS = {kind: kind for kind in TYPES}
_KINDS |= {"markdown": "md", "tsv": "csv", "htm": "html", "jsonl": "json", "ott": "odt"}
_KINDS |= {"docm": "docx", "dotx": "docx", "xlsm": "xlsx", "xltx": "xlsx"}
_ADVICE = {
    "doc": "it is in Word's old format; save it as docx",
    "xls": "it is in Excel's old format; save it as xlsx",
    **dict.fromkeys(("ods", "xlsb"), "its type is not supported; save it as xlsx"),
    **dict.fromkeys(("tar", "tgz", "zip", "7z"), "it is an archive; unpack it"),
    **dict.fromkeys(("xz", "bz2", "zst"), "it is not packed with gzip; unpack it"),
}
_ROTATION = r"(?>[._-]\d[\dt_:-]*+|\.old)++\Z"
_LOG = (
    r"syslog|messages|dmesg|debug|secure|cron|maillog|log|.*[._-]log"
    r"|mail\.(err|warn|info)|log\.[sn]mbd|(nohup|catalina)\.out"
)
_HIDDEN = (".", "~$")
"""Office keeps a lock file of the second form beside an open document."""


def kind(name: str) -> str:
    """By its name, without what gzip and the rotation of logs add to it."""
    name = re.sub(_ROTATION, "", os.path.basename(name).lower()[-255:].removesuffix(".gz"))
    extension = os.path.splitext(name)[1][1:]
    if found := "log" if re.fullmatch(_LOG, name) else _KINDS.get(extension):
        return found
    usual = f"its type is not supported; save it as {', '.join(TYPES[:-1])} or {TYPES[-1]}"
    raise unreadable(_ADVICE.get(extension, usual))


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
        yield from (os.path.join(folder, n) for n in sorted(names) if not n.startswith(_HIDDEN))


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
        is_log = kind(path) == "log"
        with open(path, "rb") as file:
            if is_log and status.st_size > MAX_BYTES:
                # One that was emptied while open begins with a hole as large as it was.
                with contextlib.suppress(OSError):
                    file.seek(0, os.SEEK_DATA)
            check_size(status.st_size - file.tell())
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise unreadable(f"it cannot be read: {error.strerror}") from None
