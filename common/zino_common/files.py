"""Finds and reads an administrator's files, however they were saved."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path

from .errors import ZinoError

MAX_BYTES = 1024 * 1024

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_LEFTOVER = (
    r"[.#].*|.*~|__pycache__"
    r"|.*\.(dpkg-\w+|ucf-\w+|bak|old|orig|rej|save(\.\d+)?|sw[op]|tmp|disabled)"
)


def shipped() -> Path:
    """The defaults: inside the package once installed, else the checkout's etc/."""
    package = Path(__file__).parent
    return package / "etc" if (package / "etc").is_dir() else package.parents[1] / "etc"


def layered(folders: Iterable[str | Path], pattern: str) -> list[Path]:
    """The files that match in any folder, by name. One in a later folder replaces its namesake."""
    found: dict[Path, Path] = {}
    for folder in map(Path, folders):
        for path in folder.glob(pattern):
            name = path.relative_to(folder)
            if not any(part.startswith(".") for part in name.parts):
                found[name] = path
    return [found[name] for name in sorted(found)]


def is_leftover(name: str) -> bool:
    """Whether it is hidden, set aside, or left by an editor or dpkg."""
    return bool(re.fullmatch(_LEFTOVER, name))


def decode_text(data: bytes) -> str:
    """UTF-8, or what a byte-order mark says, or else Windows-1252."""
    for mark, encoding in _BOMS:
        if data.startswith(mark):
            return data.decode(encoding, errors="replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        text = data.decode(errors="replace")
        # Any well-formed sequence beyond ASCII means UTF-8 with some damage.
        mostly_utf8 = not text.replace("\ufffd", "").isascii()
        return text if mostly_utf8 else data.decode("cp1252", errors="replace")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ZinoError("config", f"cannot read {path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise ZinoError("config", f"{path} is larger than 1 MiB; is it the right file?")
    return decode_text(data).replace("\r\n", "\n").replace("\r", "\n")
