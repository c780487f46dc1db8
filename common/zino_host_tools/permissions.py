"""Owners, modes, ACLs, flags and links: of one file, and along a path."""

import ctypes
import grp
import os
import pwd
import re
import stat
import struct
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from . import accounts
from .query import Scope, printable, size
from .secrets import masked

_MAX_LINKS = 40
_SSHD_CHECKS = re.compile(r"/\.ssh(?:/authorized_keys2?)?$")
_RIGHTS = {"r": 4, "w": 2, "x": 1}
_USER, _OWNING_GROUP, _GROUP, _MASK = 2, 4, 8, 16
"""Tags in an ACL."""
_AT_FDCWD, _AT_NO_FOLLOW_OR_MOUNT = -100, 0x900
_FLAGS = {0x10: "immutable", 0x20: "append-only"}

_libc = ctypes.CDLL(None)


class AclEntry(NamedTuple):
    tag: int
    rights: int
    number: int


@dataclass
class Entry:
    path: str
    status: os.stat_result
    owner: str
    """Empty if it can't be known, and so is `group`."""
    group: str
    target: str
    acl: list[AclEntry]
    flags: list[str]

    def line(self, name: str) -> str:
        mode = self.status.st_mode
        words = [stat.filemode(mode), f"{self.owner or '?'}:{self.group or '?'}"]
        words += [size(self.status.st_size)] * stat.S_ISREG(mode)
        words.append(" -> ".join(printable(masked(each)) for each in (name, self.target) if each))
        if named := [self._named(each) for each in self.acl if each.tag in (_USER, _GROUP)]:
            words.append(f"[ACL {', '.join(named)}]")
        return " ".join(words + [f"[{flag}]" for flag in self.flags])

    def __str__(self) -> str:
        return self.line(self.path)

    def allows(self, uid: int, gids: set[int], right: str) -> bool:
        """As acl(5) has it."""
        bit, mode = _RIGHTS[right], self.status.st_mode
        if right == "w" and "immutable" in self.flags:
            return False
        if uid == 0:
            return right != "x" or stat.S_ISDIR(mode) or bool(mode & 0o111)
        if uid == self.status.st_uid:
            return bool(mode >> 6 & bit)
        users = [each.rights for each in self.acl if (each.tag, each.number) == (_USER, uid)]
        groups = [each.rights for each in self.acl if each.tag == _GROUP and each.number in gids]
        if self.status.st_gid in gids:
            groups += [each.rights for each in self.acl if each.tag == _OWNING_GROUP] or [7]
        if matching := users or groups:  # With an ACL, the mode's group bits are its mask.
            return any(rights & mode >> 3 & bit for rights in matching)
        return bool(mode & bit)

    def _named(self, entry: AclEntry) -> str:
        rights = entry.rights & self.status.st_mode >> 3
        letters = "".join(letter if rights & bit else "-" for letter, bit in _RIGHTS.items())
        kind, name = ("user", accounts.user) if entry.tag == _USER else ("group", accounts.group)
        return f"{kind}:{name(entry.number) if entry.number < 2**32 - 1 else '?'}:{letters}"


class Denial(NamedTuple):
    entry: Entry
    right: str


def entry(path: str, scope: Scope) -> Entry:
    """A link is not followed. Raises OSError."""
    status = os.lstat(path)
    owner, group = (
        "" if scope.confined and accounts.is_unmapped(number) else name(number)
        for name, number in ((accounts.user, status.st_uid), (accounts.group, status.st_gid))
    )
    target = os.readlink(path) if stat.S_ISLNK(status.st_mode) else ""
    return Entry(path, status, owner, group, target, _acl(path), _flags(path))


def _acl(path: str) -> list[AclEntry]:
    try:
        data = os.getxattr(path, "system.posix_acl_access", follow_symlinks=False)
    except OSError:
        return []
    return [AclEntry(*fields) for fields in struct.iter_unpack("<HHI", data[4:])]


def _flags(path: str) -> list[str]:
    """By statx(2), which needs no right to read the file."""
    found = ctypes.create_string_buffer(256)
    if _libc.statx(_AT_FDCWD, os.fsencode(path), _AT_NO_FOLLOW_OR_MOUNT, 0, found):
        return []
    (attributes,) = struct.unpack_from("Q", found, 8)
    return [name for bit, name in _FLAGS.items() if attributes & bit]


def along(path: str, scope: Scope) -> list[Entry]:
    """Each folder and link on the way to it, and itself, as far as they exist and may be seen."""
    return _follow(path, scope)[0]


def _follow(path: str, scope: Scope) -> tuple[list[Entry], str]:
    """With why it stopped short, if it did."""
    found, at, links, parts = [entry("/", scope)], "/", 0, path.split("/")
    while parts:
        step = os.path.normpath(os.path.join(at, parts.pop(0)))
        if step == at:
            continue
        if why := _unseen(step, scope):
            return found, f"{printable(step)} is not shown, as {why}."
        try:
            found.append(entry(step, scope))
        except OSError as error:
            if isinstance(error, PermissionError):
                scope.lacks(step)
            return found, f"{printable(step)}: {error.strerror}."
        if not (target := found[-1].target):
            at = step
        elif (links := links + 1) > _MAX_LINKS:
            return found, "The links go round in a circle."
        else:
            at, parts = "/" if target.startswith("/") else at, target.split("/") + parts
    return found, ""


def _unseen(path: str, scope: Scope) -> str | None:
    """Of a home, what keeps a daemon out is shown: its own mode, and those that sshd checks."""
    if scope.hides(path):
        return "the policy keeps it out"
    if scope.confined or path.startswith(("/proc/", "/sys/")):
        return scope.places.closed(path)
    folder = os.path.dirname(_SSHD_CHECKS.sub("", path) or "/")
    return None if folder == "/home" else scope.places.private(folder)


def described(path: str, scope: Scope) -> str:
    found, why = _follow(path, scope)
    lines = list(dict.fromkeys(map(str, found)))
    changed = time.strftime("%Y-%m-%d %H:%M", time.localtime(found[-1].status.st_mtime))
    return "\n".join([*lines, why or f"Last changed {changed}."])


def denial(
    path: str, user: str, right: str, scope: Scope, groups: Iterable[str] = ()
) -> Denial | None:
    """What first keeps that user from that right to it. None too if that can't be known.

    To write a file that doesn't exist yet takes the right to write to its folder.
    """
    try:
        account = pwd.getpwuid(int(user)) if user.isdecimal() else pwd.getpwnam(user)
        gids = set(os.getgrouplist(account.pw_name, account.pw_gid))
        gids |= {int(each) if each.isdecimal() else grp.getgrnam(each).gr_gid for each in groups}
    except KeyError:
        return None
    found, why = _follow(path, scope)
    needs = [(each, "x") for each in (found if why else found[:-1]) if not each.target]
    is_new = right == "w" and found[-1].path == os.path.dirname(os.path.realpath(path))
    if not why or (is_new and why.endswith("No such file or directory.")):
        needs.append((found[-1], right))
    for each, needed in needs:
        if not (each.owner and each.group):
            return None
        if not each.allows(account.pw_uid, gids, needed):
            return Denial(each, needed)
    return None
