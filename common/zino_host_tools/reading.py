"""The tool `host_read`: reads, lists and searches where `places` allows it."""

import bisect
import contextlib
import gzip
import os
import re
import stat
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from zino_common.errors import ZinoError, brief, clipped
from zino_common.text import Unreadable, encoding_of, is_binary, with_plain_ends

from . import permissions, places, programs
from .mounts import under
from .query import Arguments, Query, Scope, printable, size, text_of
from .secrets import held_back, masked

SECONDS = 15
FILE_BYTES = 4 << 20
SEARCH_BYTES = 32 << 20
_UNPACKED_BYTES = 256 << 20
_LINE_LENGTH = 1000
_BINARY_LOG = re.compile(r"/btmp[^/]*$|/log/journal/")


@dataclass
class Content:
    text: str
    secret: str | None
    whole: bool
    note: str
    """On its encoding."""


def plan(arguments: Arguments, *, confined: bool, listed: list[str] | None = None) -> Query:
    path, pattern = text_of(arguments, "path"), text_of(arguments, "pattern", 200)
    count, offset = _number(arguments, "lines", 1000) or 200, _number(arguments, "offset", 10**9)
    if not path.startswith("/"):
        raise ZinoError("bad_request", f"path must begin with /, not {path!r}")
    if arguments.get("permissions"):
        named = [_normal(path)]
        return Query(f"permissions of {path}", partial(permissions.described, path), named)
    real = resolved(path, Scope(confined=confined, listed=listed))

    def answer(scope: Scope) -> str:
        try:
            if resolved(path, scope) != real:
                raise ZinoError("conflict", f"{path} leads elsewhere now; try again")
            scope.require_judged(_normal(path), real)
            if pattern:
                return _search(path, pattern, count, scope)
            if os.path.isdir(real):
                return _listing(path, real, count, offset or 1, scope)
            return _read(path, real, count, offset, scope)
        except OSError as error:
            if isinstance(error, PermissionError):
                scope.lacks(path)
            raise ZinoError("bad_request", f"cannot read {path}: {error.strerror}") from None

    detail = f"{pattern} in {path}" if pattern else path
    return Query(detail, answer, list(dict.fromkeys([_normal(path), real])))


def _number(arguments: Arguments, name: str, most: int) -> int:
    value = arguments.get(name) or 0
    if not (isinstance(value, int) and 0 <= value <= most):
        raise ZinoError("bad_request", f"{name} must be from 1 to {most}, not {brief(value)}")
    return value


def _normal(path: str) -> str:
    """POSIX lets a path keep two slashes at its start."""
    return os.path.normpath("/" + path.lstrip("/"))


def resolved(path: str, scope: Scope) -> str:
    """Where it leads. Raises unless both that and the path itself may be read."""
    if why := scope.places.closed(_normal(path)):
        raise ZinoError("bad_request", f"{path} is not read, as {why}")
    real = os.path.realpath(path)
    if why := scope.places.closed(real):
        raise ZinoError("bad_request", f"{path} leads to a place that is not read, as {why}")
    if scope.is_unlisted(path) or scope.is_unlisted(real):
        raise ZinoError("forbidden", f"{path} is outside the paths that root has listed")
    return real


def text(path: str, scope: Scope) -> str | None:
    """For a tool that quotes a file: its masked text, unless it is secret or can't be had."""
    try:
        real = resolved(path, scope)
        if scope.hides(_normal(path)) or scope.hides(real):
            return None
        found = content(path, real)
    except (OSError, ZinoError) as error:
        if isinstance(error, PermissionError) and not held_back(path):
            scope.lacks(path)
        return None
    return None if found.secret else masked(found.text)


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
                _require_text(file.peek(1024), path)
                whole = status.st_size <= FILE_BYTES or not file.seek(-FILE_BYTES, os.SEEK_END)
                data = file.read(FILE_BYTES)
    finally:
        os.close(handle)
    # logrotate's copytruncate and a crash leave runs of zeros in a log that is text all the same.
    rest = data.lstrip(b"\0") or data
    is_cut = not whole and len(rest) == len(data)
    rest = rest.partition(b"\n")[2] if is_cut else rest
    if is_binary(rest[:1024].rstrip(b"\0") or rest[:1]):
        raise ZinoError("bad_request", f"{path} is not text")
    try:
        encoding = encoding_of(rest)
    except Unreadable:
        raise Unreadable(path) from None
    text = with_plain_ends(encoding.decode(rest))
    secret = held_back(real, text) or held_back(path)
    return Content(text.replace("\0", ""), secret, whole, encoding.note)


def _require_text(start: bytes, path: str) -> None:
    """The end of an archive or a database may look like text. A log may begin with zeros."""
    if is_binary(start[:1024].lstrip(b"\0"), holes=False):
        raise ZinoError("bad_request", f"{path} is not text")


def _unpacked(file: gzip.GzipFile, path: str) -> tuple[bytes, bool]:
    data = b""
    try:
        _require_text(file.peek(1024), path)
        while more := file.read(FILE_BYTES):
            data = (data + more)[-FILE_BYTES:]
            if file.tell() > _UNPACKED_BYTES:
                raise ZinoError("too_large", f"{path} unpacks to more than {size(_UNPACKED_BYTES)}")
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ZinoError("bad_request", f"{path} is damaged: {error}") from None
    return data, file.tell() <= FILE_BYTES


def _read(path: str, real: str, count: int, offset: int, scope: Scope) -> str:
    found = content(path, real)
    _require_approved(path, real, found.secret or scope.places.personal(real), scope)
    text = found.text if found.secret else masked(found.text)
    lines = text.removesuffix("\n").split("\n") if text else []
    is_log = under(_normal(path), places.LOGS) or path.endswith((".log", "_log"))
    tail = max(len(lines) - count, 0) if is_log else 0
    page = _page(lines, count, offset or tail + 1) + (found.note and f"\n[{found.note}]")
    return page if found.whole else f"{page}\n[Only its last {size(FILE_BYTES)} count.]"


def _require_approved(path: str, real: str, secret: str | None, scope: Scope) -> None:
    if secret and not scope.approve(real, secret):
        why = f"{secret}, and the user has not approved it at a terminal"
        raise ZinoError("bad_request", f"{path} is held back: {why}")


def _page(lines: list[str], count: int, first: int, show: Callable[[str], str] = str) -> str:
    shown = [clipped(show(line), _LINE_LENGTH) for line in lines[first - 1 : first - 1 + count]]
    if not shown:
        return f"It has only {len(lines)} lines." if lines else "It is empty."
    if len(shown) < len(lines):
        shown.append(f"[lines {first} to {first + len(shown) - 1} of {len(lines)}; see `offset`]")
    return "\n".join(shown)


def _listing(folder: str, real: str, count: int, first: int, scope: Scope) -> str:
    def is_shown(name: str) -> bool:
        scope.check()
        path = os.path.join(real, name)
        is_hidden = scope.hides(path) or scope.hides(os.path.join(folder, name))
        return not (is_hidden or (scope.confined and scope.places.closed(path)))

    def line(name: str) -> str:
        try:
            return permissions.entry(os.path.join(real, name), scope).line(name)
        except FileNotFoundError:
            return "(one that has just gone)"

    descriptor = os.open(real, os.O_RDONLY | os.O_DIRECTORY)
    try:
        if os.readlink(f"/proc/self/fd/{descriptor}") != real:
            raise ZinoError("conflict", f"{folder} leads elsewhere now; try again")
        names = sorted(os.listdir(descriptor))
    finally:
        os.close(descriptor)
    _require_approved(folder, real, scope.places.personal(real), scope)
    shown = list(filter(is_shown, names))
    if left_out := scope.confined and len(names) - len(shown):
        note = f"[{left_out} more, which only a turn that zino-cli attends may see]"
        return f"{_page(shown, count, first, line)}\n{note}" if shown else note
    return _page(shown, count, first, line)


class Tree:
    """Each file once, by its name and where that leads. Links to folders are not entered."""

    def __init__(self, top: str, scope: Scope) -> None:
        self.unread: list[str] = []
        self.remote: list[str] = []
        """Mounts that were not entered, nor were the `personal` folders of other people."""
        self.personal: list[str] = []
        self._top, self._scope = top, scope
        self._remote = {mount.path for mount in scope.mounts() if mount.is_remote}

    def __iter__(self) -> Iterator[tuple[str, str]]:
        seen, scope = set(), self._scope
        for path in self._files() if os.path.isdir(self._top) else [self._top]:
            scope.check()
            with contextlib.suppress(ZinoError):
                real = resolved(path, scope)
                if not (real in seen or scope.hides(_normal(path)) or scope.hides(real)):
                    seen.add(real)
                    yield path, real

    def _files(self) -> Iterator[str]:
        walk = os.walk(self._top, onerror=lambda error: self.unread.append(error.filename))
        for folder, inner, names in walk:
            self._scope.check()
            real = os.path.realpath(folder)
            inner[:] = [name for name in sorted(inner) if self._enters(folder, real, name)]
            yield from (os.path.join(folder, name) for name in sorted(names))

    def _enters(self, folder: str, real_folder: str, name: str) -> bool:
        path, real = os.path.join(folder, name), os.path.join(real_folder, name)
        if self._scope.hides(_normal(path)) or self._scope.hides(real):
            return False
        if real in self._remote:
            self.remote.append(path)
        elif self._scope.places.closed(_normal(path)) or self._scope.places.closed(real):
            return False
        elif self._scope.places.personal(real):
            self.personal.append(path)
        else:
            return True
        return False


def _lacks(unread: list[str], scope: Scope, *, needed: bool) -> None:
    """Root's search too would leave out what is secret, or not text."""
    for path in unread:
        is_secret = held_back(path) or held_back(f"{path}/") or scope.places.personal(path)
        if not (is_secret or _BINARY_LOG.search(path) or os.access(path, os.R_OK)):
            scope.lacks(path, needed=needed)


def _search(top: str, pattern: str, count: int, scope: Scope) -> str:
    """grep gets the masked text of all files at once. Unlike `re`, it can be stopped."""
    os.stat(top)
    if why := scope.places.personal(os.path.realpath(top)):
        raise ZinoError("bad_request", f"{top} is not searched, as {why}")
    tree = Tree(top, scope)
    names, starts, unread, secret, partly = [], [1], tree.unread, tree.personal, []
    given, deadline, notes = bytearray(), time.monotonic() + SECONDS, []
    for path, real in tree:
        if len(given) > SEARCH_BYTES or time.monotonic() > deadline:
            notes.append(f"[stopped before {printable(masked(path))}; search a smaller folder]")
            break
        try:
            found = content(path, real)
        except (OSError, ZinoError):
            unread.append(path)
            continue
        if found.secret or scope.places.personal(real):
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
    # Some file in /etc is always closed, so that alone is no reason to ask.
    is_wide = _normal(top) in (places.SETTINGS, *places.WIDER)
    _lacks(unread, scope, needed=not (matches or is_wide))
    if len(matches) > count:
        notes.append(f"[the last {count} of {len(matches)} matches]")
    left_out = {
        "held back": secret,
        "unreadable or not text": unread,
        "network file systems not entered": tree.remote,
        f"searched only in their last {size(FILE_BYTES)}": partly,
    }
    for what, left in left_out.items():
        if some := ", ".join(printable(masked(path)) for path in left[:3]):
            notes.append(f"[{len(left)} {what}, such as {some}]")
    return "\n".join([*(matches[-count:] or ["No matches."]), *notes]) + ran.note
