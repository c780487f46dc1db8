"""Writes a backup, while services and sandboxes go on changing the files."""

import contextlib
import functools
import grp
import gzip
import io
import json
import os
import pwd
import sqlite3
import stat
import tarfile
import tempfile
import time
from pathlib import Path
from typing import IO

from zino_common import __version__
from zino_common.errors import ZinoError

from .layout import CONFIG, FORMAT, MANIFEST, MAX_DEPTH, STATES, Installation, is_database

_TRANSIENT = ("state/daemon/lock", "state/exc/scratch", "state/exc/skills", "state/exc/uploads")
_AUDIT = "state/daemon/audit.db"
_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


def pack(installation: Installation, target: Path) -> list[str]:
    """The file appears only once it is whole. Returns what was left out, with the reasons."""
    state = Path(installation.locations()["state_dir"])
    if not (state / "daemon").is_dir():
        raise ZinoError("not_found", f"{state} holds no ZINO's data; check --config")
    with tempfile.TemporaryDirectory(prefix=".zino-backup-", dir=target.parent) as scratch:
        draft = Path(scratch, "archive")
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            with (
                gzip.GzipFile("", "wb", 3, file) as zipped,
                tarfile.open(fileobj=zipped, mode="w|") as tar,
            ):
                packer = _Packer(tar, Path(scratch), state)
                packer.add_installation(installation)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    return packer.left_out


class _Packer:
    """Each name is opened from its folder's descriptor and never through a link."""

    def __init__(self, tar: tarfile.TarFile, scratch: Path, state: Path) -> None:
        self.left_out: list[str] = []
        self._tar = tar
        self._scratch = scratch
        self._state = state

    def add_installation(self, installation: Installation) -> None:
        manifest = json.dumps({"format": FORMAT, "zino": __version__, "time": time.time()}).encode()
        member = tarfile.TarInfo(MANIFEST)
        member.size, member.mtime = len(manifest), int(time.time())
        self._tar.addfile(member, io.BytesIO(manifest))
        self._add(None, os.path.realpath(installation.config), ["config", CONFIG])
        for name in installation.config_names():
            self._add(None, str(installation.config.parent / name), ["config", name])
        for name in STATES:
            self._add(None, os.path.realpath(self._state / name), ["state", name])

    def _add(self, parent: int | None, name: str, parts: list[str]) -> None:
        path = "/".join(parts)
        of_database = is_database([*parts[:-1], parts[-1].rpartition("-")[0]]) and len(parts) > 2
        if path in _TRANSIENT or of_database or name == self._scratch.name:
            return
        try:
            status = os.lstat(name, dir_fd=parent)
            if stat.S_ISLNK(status.st_mode):
                member = _member(path, status, tarfile.SYMTYPE)
                member.linkname = os.readlink(name, dir_fd=parent)
                held = None
            elif stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode):
                held = os.open(name, _READ, dir_fd=parent)
            else:
                return
        except FileNotFoundError:
            return
        except OSError as error:
            if parts[:2] != ["state", "exc"] or len(parts) == 2:
                raise ZinoError("forbidden", f"cannot read {path}: {error.strerror}") from None
            self.left_out.append(f"{path}: {error.strerror}")
            return
        if held is None:
            self._tar.addfile(member)
            return
        try:
            self._add_opened(held, parts)
        finally:
            os.close(held)

    def _add_opened(self, held: int, parts: list[str]) -> None:
        path, status = "/".join(parts), os.fstat(held)
        if stat.S_ISDIR(status.st_mode) and len(parts) >= MAX_DEPTH:
            self.left_out.append(f"{path}: folders are nested {MAX_DEPTH} deep")
        elif stat.S_ISDIR(status.st_mode):
            self._tar.addfile(_member(path, status, tarfile.DIRTYPE))
            # The audit trail last: it may go beyond its recorded ends, but not stop short.
            for name in sorted(os.listdir(held), key=lambda n: (f"{path}/{n}" == _AUDIT, n)):
                self._add(held, name, [*parts, name])
        elif stat.S_ISREG(status.st_mode):
            source = self._snapshot(parts) if is_database(parts) else os.dup(held)
            with open(source, "rb") as file:
                member = _member(path, status, tarfile.REGTYPE)
                member.size = os.fstat(file.fileno()).st_size
                self._tar.addfile(member, _Padded(file))

    def _snapshot(self, parts: list[str]) -> Path:
        source, copy = self._state.joinpath(*parts[1:]), self._scratch / "snapshot"
        copy.unlink(missing_ok=True)
        try:
            with (
                contextlib.closing(sqlite3.connect(f"{source.as_uri()}?mode=rw", uri=True)) as live,
                contextlib.closing(sqlite3.connect(copy)) as snapshot,
            ):
                live.execute("PRAGMA user_version")  # A backup would wait for a lock for ever.
                live.backup(snapshot)
        except sqlite3.Error as error:
            raise ZinoError("storage", f"cannot copy the database {source}: {error}") from None
        return copy


class _Padded:
    """A file that shrinks while it is read must still fill the size that was announced."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def read(self, size: int = -1, /) -> bytes:
        return self._file.read(size).ljust(size, b"\0")


def _member(path: str, status: os.stat_result, kind: bytes) -> tarfile.TarInfo:
    member = tarfile.TarInfo(path)
    member.type, member.mode, member.mtime = kind, status.st_mode & 0o777, status.st_mtime
    member.uid, member.gid = status.st_uid, status.st_gid
    member.uname, member.gname = _names(status.st_uid, status.st_gid)
    return member


@functools.cache
def _names(uid: int, gid: int) -> tuple[str, str]:
    try:
        return pwd.getpwuid(uid).pw_name, grp.getgrgid(gid).gr_name
    except KeyError:
        return "", ""
