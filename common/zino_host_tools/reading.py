"""Reads, lists and searches under /etc and /var/log."""

import bisect
import contextlib
import gzip
import os
import stat
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from zino_common.errors import ZinoError, brief, clipped
from zino_common.files import decode_text

from . import programs
from .query import Arguments, Query, Scope, printable, size, text_of
from .secrets import held_back, masked

SETTINGS, LOGS = "/etc", "/var/log"
_LINKED = ("/usr/lib", "/usr/share", "/lib", "/run/systemd/resolve", "/run/resolvconf")
"""Where a link in /etc may also lead."""
SECONDS = 15
FILE_BYTES = 4 << 20
SEARCH_BYTES = 32 << 20
_UNPACKED_BYTES = 256 << 20
_LINE_LENGTH = 1000


@dataclass
class Content:
    text: str
    secret: str | None
    whole: bool


def plan(arguments: Arguments) -> Query:
    path, pattern = text_of(arguments, "path"), text_of(arguments, "pattern", 200)
    count, offset = _number(arguments, "lines", 1000) or 200, _number(arguments, "offset", 10**9)
    real = resolved(path)

    def answer(scope: Scope) -> str:
        try:
            if pattern:
                return _search(path, pattern, count, scope)
            if os.path.isdir(real):
                return _page(_listing(path, scope), count, offset or 1)
            return _read(path, real, count, offset, scope)
        except OSError as error:
            raise ZinoError("bad_request", f"cannot read {path}: {error.strerror}") from None

    detail = f"{pattern} in {path}" if pattern else path
    return Query(detail, answer, list(dict.fromkeys([os.path.normpath(path), real])))


def _number(arguments: Arguments, name: str, most: int) -> int:
    value = arguments.get(name) or 0
    if not (isinstance(value, int) and 0 <= value <= most):
        raise ZinoError("bad_request", f"{name} must be from 1 to {most}, not {brief(value)}")
    return value


def _under(path: str, *folders: str) -> bool:
    return any(f"{path}/".startswith(f"{folder}/") for folder in folders)


def resolved(path: str) -> str:
    named, real = os.path.normpath(path), os.path.realpath(path)
    if not _under(named, SETTINGS, LOGS):
        raise ZinoError("bad_request", f"path must be under {SETTINGS} or {LOGS}, not {path!r}")
    # /var/log itself may be a link to another disk.
    roots = map(os.path.realpath, (SETTINGS, LOGS))
    if not _under(real, *roots, *(_LINKED if _under(named, SETTINGS) else ())):
        problem = f"leads to {printable(real)}, outside {SETTINGS} and {LOGS}"
        raise ZinoError("bad_request", f"{path} {problem}")
    return real


def content(path: str, real: str) -> Content:
    """The end of it, if it is large."""
    # Opening a device or a FIFO can act on it, so look first through a handle that can't.
    handle = os.open(real, os.O_PATH | os.O_NOFOLLOW)
    try:
        again, status = f"/proc/self/fd/{handle}", os.fstat(handle)
        if not stat.S_ISREG(status.st_mode) or os.readlink(again) != real:
            raise ZinoError("bad_request", f"{path} is not a regular file")
        with open(again, "rb") as file:
            if file.peek(2)[:2] == b"\x1f\x8b":
                data, whole = _unpacked(gzip.GzipFile(fileobj=file), path)
            else:
                whole = file.seek(max(status.st_size - FILE_BYTES, 0)) == 0
                data = file.read(FILE_BYTES)
    finally:
        os.close(handle)
    text = decode_text(data if whole else data.partition(b"\n")[2]).replace("\r\n", "\n")
    # A crash leaves runs of zeros in a log that is text all the same.
    if "\0" in text[:1024]:
        raise ZinoError("bad_request", f"{path} is not text")
    return Content(text.replace("\0", ""), held_back(real, text) or held_back(path), whole)


def _unpacked(file: gzip.GzipFile, path: str) -> tuple[bytes, bool]:
    data = b""
    try:
        while more := file.read(FILE_BYTES):
            data = (data + more)[-FILE_BYTES:]
            if file.tell() > _UNPACKED_BYTES:
                raise ZinoError("too_large", f"{path} unpacks to more than {size(_UNPACKED_BYTES)}")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ZinoError("bad_request", f"{path} is damaged: {error}") from None
    return data, file.tell() <= FILE_BYTES


def _read(path: str, real: str, count: int, offset: int, scope: Scope) -> str:
    found = content(path, real)
    if found.secret and not scope.approve(real, found.secret):
        why = f"{found.secret}, and the user has not approved it at a terminal"
        raise ZinoError("bad_request", f"{path} is held back: {why}")
    text = found.text if found.secret else masked(found.text)
    lines = text.removesuffix("\n").split("\n") if text else []
    tail = max(len(lines) - count, 0) if _under(os.path.normpath(path), LOGS) else 0
    page = _page(lines, count, offset or tail + 1)
    return page if found.whole else f"{page}\n[Only its last {size(FILE_BYTES)} count.]"


def _page(lines: list[str], count: int, first: int) -> str:
    shown = [clipped(line, _LINE_LENGTH) for line in lines[first - 1 : first - 1 + count]]
    if not shown:
        return f"It has only {len(lines)} lines." if lines else "It is empty."
    if len(shown) < len(lines):
        shown.append(f"[lines {first} to {first + len(shown) - 1} of {len(lines)}; see `offset`]")
    return "\n".join(shown)


def _listing(folder: str, scope: Scope) -> list[str]:
    lines, real = [], resolved(folder)
    for name in sorted(os.listdir(real)):
        path = os.path.join(real, name)
        if not (scope.hides(path) or scope.hides(os.path.join(folder, name))):
            with contextlib.suppress(FileNotFoundError):
                status = os.lstat(path)
                link = f" -> {printable(os.readlink(path))}" if os.path.islink(path) else ""
                facts = f"{stat.filemode(status.st_mode)} {size(status.st_size)}"
                lines.append(f"{facts} {printable(name)}{link}")
    return lines


def walk(top: str, scope: Scope, unread: list[str]) -> Iterator[tuple[str, str]]:
    """Each file once, by its name and where that leads. Links to folders are not entered."""
    folders = os.walk(top, onerror=lambda error: unread.append(error.filename))
    named = (os.path.join(folder, name) for folder, _, names in folders for name in sorted(names))
    seen = set()
    for path in named if os.path.isdir(top) else [top]:
        scope.check()
        with contextlib.suppress(ZinoError):
            real = resolved(path)
            if not (real in seen or scope.hides(os.path.normpath(path)) or scope.hides(real)):
                seen.add(real)
                yield path, real


def _search(top: str, pattern: str, count: int, scope: Scope) -> str:
    """grep gets the masked text of all files at once. Unlike `re`, it can be stopped."""
    os.stat(top)
    names, starts, unread, secret, partly = [], [1], list[str](), [], []
    given, deadline, notes = bytearray(), time.monotonic() + SECONDS, []
    for path, real in walk(top, scope, unread):
        if len(given) > SEARCH_BYTES or time.monotonic() > deadline:
            notes.append(f"[stopped before {printable(path)}; search a smaller folder]")
            break
        try:
            found = content(path, real)
        except (OSError, ZinoError):
            unread.append(path)
            continue
        if found.secret:
            secret.append(path)
            continue
        partly += [] if found.whole else [path]
        text = masked(found.text).removesuffix("\n") + "\n"
        given += text.encode(errors="replace")
        names.append(printable(path))
        starts.append(starts[-1] + text.count("\n"))
    ran = programs.run(["grep", "-Pain", f"--regexp={pattern}"], scope, bytes(given))
    matches = []
    for line in filter(None, ran.checked(1).split("\n")):
        number, _, text = line.partition(":")
        if number.isdecimal():
            index = bisect.bisect(starts, int(number)) - 1
            place = f"{names[index]}:{int(number) - starts[index] + 1}"
            matches.append(f"{place}: {clipped(text, _LINE_LENGTH)}")
    if len(matches) > count:
        notes.append(f"[the last {count} of {len(matches)} matches]")
    tail = f"searched only in their last {size(FILE_BYTES)}"
    for what, left in (("held back", secret), ("unreadable or not text", unread), (tail, partly)):
        if left:
            notes.append(f"[{len(left)} {what}, such as {', '.join(map(printable, left[:3]))}]")
    return "\n".join([*(matches[-count:] or ["No matches."]), *notes]) + ran.note
