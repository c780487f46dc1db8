"""What is at a path. It changes nothing, and serves the question as well as the transaction."""

import base64
import contextlib
import fcntl
import grp
import hashlib
import os
import pwd
import re
import stat
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from zino_common import edits
from zino_common.errors import ZinoError

from .plan import Step

MAX_FILE_BYTES = 1024 * 1024
"""Of a file that is edited or replaced."""
MAX_KEPT_BYTES = 1024**3
MAX_ENTRIES = 20_000
"""In a folder that is removed, or given to another owner."""
ABSENT = "absent"

Kind = Literal["absent", "file", "link", "folder", "special file"]
_KINDS: dict[int, Kind] = {stat.S_IFREG: "file", stat.S_IFLNK: "link", stat.S_IFDIR: "folder"}
_ANY_ACCESS = "* *"
_GET_FLAGS, _IMMUTABLE_OR_APPEND = 0x80086601, 0x30


@dataclass
class Facts:
    path: str
    kind: Kind = "absent"
    fingerprint: str = ABSENT
    mode: int = 0
    uid: int = 0
    gid: int = 0
    size: int = 0
    """With `whole`, that of all in it, and likewise `owners`."""
    inside: list[str] = field(default_factory=list)
    owners: list[int] = field(default_factory=list)
    hard_links: bool = False
    content: str | None = None
    """In base64, if it was asked for and isn't too large."""
    target: str = ""
    missing_folders: list[str] = field(default_factory=list)
    device: int = 0
    obstacle: str = ""
    """Why not even root can change it."""

    @property
    def data(self) -> bytes | None:
        return None if self.content is None else base64.b64decode(self.content)


def resolved(path: str, *, follow: bool) -> str:
    """The links among its folders are always followed."""
    folder, name = os.path.split(path.rstrip("/") or "/")
    if follow or name in ("", ".", ".."):
        return os.path.realpath(path)
    return os.path.join(os.path.realpath(folder), name)


def inspect(path: str, *, read: bool, whole: bool) -> Facts:
    """Raises PermissionError if that takes root."""
    facts = Facts(path, missing_folders=missing_folders(path))
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        facts.obstacle = _obstacle(nearest_folder(path))
        return facts
    facts.kind = _KINDS.get(stat.S_IFMT(status.st_mode), "special file")
    facts.mode, facts.uid, facts.gid = stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid
    facts.size, facts.device = status.st_size, status.st_dev
    facts.hard_links = facts.kind == "file" and status.st_nlink > 1
    facts.target = os.readlink(path) if facts.kind == "link" else ""
    facts.obstacle = _obstacle(os.path.dirname(path) if facts.kind == "link" else path)
    is_read = read and facts.kind == "file" and is_small(status)
    data = content(path, resolved=True) if is_read else None
    facts.content = None if data is None else base64.b64encode(data).decode()
    facts.fingerprint = _fingerprint(status, data if data is not None else _link(path, status))
    if whole:
        names, found = zip(*walk(path), strict=True)
        facts.size, facts.inside = sum(each.st_size for each in found), list(names[1:])
        facts.owners = sorted({each.st_uid for each in found})
        linked = Counter((s.st_ino, s.st_nlink) for s in found if stat.S_ISREG(s.st_mode))
        facts.hard_links = any(seen < links for (_, links), seen in linked.items())
    if (whole or read) and (mounted := mount_within(path)) and (whole or mounted == path):
        facts.obstacle = f"something is mounted on {mounted}"
    return facts


def mount_within(path: str) -> str | None:
    """A bind mount has the device of its source, so only the kernel's list shows it."""
    with open("/proc/self/mountinfo", "rb") as lines:
        for point in (line.split(b" ")[4] for line in lines):
            name = os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda m: bytes([int(m[1], 8)]), point))
            if f"{name}/".startswith(f"{path}/"):
                return name
    return None


def is_small(status: os.stat_result) -> bool:
    return status.st_size <= MAX_FILE_BYTES


def content(path: str, *, resolved: bool = False) -> bytes:
    """Since it was `resolved`, whoever owns a folder on the way could have made that a link."""
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        if resolved and os.readlink(f"/proc/self/fd/{file.fileno()}") != path:
            raise ZinoError("conflict", f"{path} now leads through a link to another place")
        return file.read(MAX_FILE_BYTES + 1)


def walk(path: str) -> Iterator[tuple[str, os.stat_result]]:
    """Itself and all in it, through no link. It stops one past the limit."""
    waiting = [path]
    for _ in range(MAX_ENTRIES + 1):
        if not waiting:
            return
        yield (each := waiting.pop()), (status := os.lstat(each))
        if stat.S_ISDIR(status.st_mode):
            waiting += [os.path.join(each, name) for name in os.listdir(each)]


def nearest_folder(path: str) -> str:
    """Above it, that exists."""
    return os.path.dirname([*missing_folders(path), path][0])


def missing_folders(path: str) -> list[str]:
    missing: list[str] = []
    while not os.path.lexists(path := os.path.dirname(path)):
        missing.insert(0, path)
    return missing


def fingerprint(path: str, *, of_content: bool = True) -> str:
    """Its mode and owner, and a hash of a link or a small file. A large one may be a live log."""
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT
    is_read = of_content and stat.S_ISREG(status.st_mode) and is_small(status)
    return _fingerprint(status, content(path) if is_read else _link(path, status))


def like(path: str, earlier: str) -> str:
    """A fingerprint that can be compared with the earlier one."""
    now = fingerprint(path, of_content=earlier.count(" ") != 1)
    return f"{_ANY_ACCESS} {now.rpartition(' ')[2]}" if earlier.startswith(_ANY_ACCESS) else now


def of_content_alone(data: bytes) -> str:
    """A fingerprint that any mode and owner will match."""
    return f"{_ANY_ACCESS} {hashlib.sha256(data).hexdigest()}"


def _link(path: str, status: os.stat_result) -> bytes | None:
    return os.readlink(os.fsencode(path)) if stat.S_ISLNK(status.st_mode) else None


def _fingerprint(status: os.stat_result, data: bytes | None) -> str:
    access = f"{status.st_mode:o} {status.st_uid}:{status.st_gid}"
    return access if data is None else f"{access} {hashlib.sha256(data).hexdigest()}"


def _obstacle(path: str) -> str:
    if os.statvfs(path).f_flag & os.ST_RDONLY:
        return "its file system is read-only"
    with contextlib.suppress(OSError):  # Not every file system has such flags.
        if os.path.isfile(path) or os.path.isdir(path):
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            try:
                if fcntl.ioctl(descriptor, _GET_FLAGS, bytes(8))[0] & _IMMUTABLE_OR_APPEND:
                    return f"chattr has made {path} immutable or append-only"
            finally:
                os.close(descriptor)
    return ""


def ids(owner: str | None) -> tuple[int, int]:
    """Of USER, USER:GROUP or :GROUP, with -1 for what is left out."""
    user, _, group = (owner or "").partition(":")
    try:
        uid = -1 if not user else int(user) if user.isdecimal() else pwd.getpwnam(user).pw_uid
        gid = -1 if not group else int(group) if group.isdecimal() else grp.getgrnam(group).gr_gid
    except KeyError:
        raise ZinoError("not_found", f"there is no such user or group as {owner}") from None
    if max(uid, gid) >= 2**32 - 1:
        raise ZinoError("bad_request", f"{owner} is too large a number for a user or group")
    return uid, gid


def owner_name(uid: int, gid: int) -> str:
    user, group = str(uid), str(gid)
    with contextlib.suppress(KeyError):
        user = pwd.getpwuid(uid).pw_name
    with contextlib.suppress(KeyError):
        group = grp.getgrgid(gid).gr_name
    return f"{user}:{group}"


def changed(data: bytes, step: Step) -> bytes:
    """What an edit or a write makes of that content."""
    if step.content is not None and not step.encoding:
        return step.content.encode()
    # An earlier step may have converted the file since the question.
    is_utf_8 = data.decode(errors="ignore").encode() == data
    old, encoding = step.old or "", "utf-8" if is_utf_8 else step.encoding or "utf-8"
    if step.content is not None:
        return edits.rewritten(data, encoding, step.content)
    try:
        return edits.edited(data, encoding, old, step.new or "")
    except edits.OldTextRepeated:
        problem = "old is in the file more than once"
        raise ZinoError("conflict", f"{problem}; add lines around it") from None
    except edits.OldTextMissing:
        problem = "old is not in the file; read it, and copy the text"
        text = data.decode(encoding, "replace")
        if old.strip() and "".join(old.split()) in "".join(text.split()):
            problem = "old differs from the file in its spaces or line ends"
            problem += "; copy them too, or give a part of one line"
        raise ZinoError("not_found", problem) from None
