"""Unpacks an archive's members into a private folder, believing none of them.

tarfile's own extraction follows links. Here each name is opened from its folder's descriptor, no
link is followed, and nothing that exists is written over.
"""

import contextlib
import functools
import grp
import os
import pwd
import sqlite3
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from zino_common.errors import ZinoError, brief

from .layout import CONFIG, MAX_DEPTH, STATES, is_database

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_PIECE = 1024 * 1024


def refusal(problem: str) -> ZinoError:
    return ZinoError("bad_archive", f"the backup cannot be used: {problem}; nothing was changed")


class Unpacker:
    def __init__(self, section: str, folder: Path, *, service_accounts: bool) -> None:
        self.folder = folder
        self._section = section
        self._service_accounts = service_accounts
        self._folders: list[tuple[list[str], tarfile.TarInfo]] = []

    def add(self, member: tarfile.TarInfo, content: IO[bytes] | None) -> None:
        parts = member.name.split("/")
        if not self._belongs(parts, member):
            raise refusal(f"{brief(member.name)} does not belong in one")
        try:
            with self._opened(parts[1:-1]) as parent:
                self._make(parent, parts, member, content)
        except (FileExistsError, FileNotFoundError, NotADirectoryError):
            raise refusal(f"{brief(member.name)} is there twice, or lies in no folder") from None
        if member.isreg() and is_database(parts):
            _check_database(self.folder.joinpath(*parts[1:]), member.name)

    def finish(self) -> None:
        """Folders get their owners and modes last, so that until now nobody else could enter."""
        for parts, member in reversed(self._folders):
            with self._opened(parts[1:]) as held:
                self._set_metadata(held, parts, member)

    def _belongs(self, parts: list[str], member: tarfile.TarInfo) -> bool:
        if parts[0] != self._section or not 2 <= len(parts) <= MAX_DEPTH:
            return False
        if {"", ".", ".."} & set(parts) or "\0" in member.name + member.linkname:
            return False
        if parts[0] == "state" and len(parts) == 2:
            return parts[1] in STATES and member.isdir()
        if parts == ["config", CONFIG]:
            return member.isreg()
        return member.isreg() or member.isdir() or member.issym()

    def _make(
        self, parent: int, parts: list[str], member: tarfile.TarInfo, content: IO[bytes] | None
    ) -> None:
        name = parts[-1]
        if member.isdir():
            os.mkdir(name, 0o700, dir_fd=parent)
            self._folders.append((parts, member))
        elif member.issym():
            os.symlink(member.linkname, name, dir_fd=parent)
            os.chown(name, *self._owner(parts, member), dir_fd=parent, follow_symlinks=False)
        else:
            created = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=parent)
            with open(created, "wb") as file:
                while content and (piece := content.read(_PIECE)):
                    if piece.count(0) == _PIECE:  # A sparse file must not fill the disk.
                        file.seek(_PIECE, os.SEEK_CUR)
                    else:
                        file.write(piece)
                file.truncate()
                self._set_metadata(created, parts, member)

    def _set_metadata(self, held: int, parts: list[str], member: tarfile.TarInfo) -> None:
        os.chown(held, *self._owner(parts, member))
        os.chmod(held, member.mode & 0o777)
        with contextlib.suppress(OverflowError, ValueError):
            os.utime(held, (member.mtime, member.mtime))

    def _owner(self, parts: list[str], member: tarfile.TarInfo) -> tuple[int, int]:
        """By name, since the numbers differ from one machine to the next."""
        if self._service_accounts:
            account = f"zino-{parts[1]}"
            if not (ids := _ids(account, account)):
                raise refusal(f"it holds the data of {account}, which must be installed first")
            return ids
        return (os.geteuid() == 0 and _ids(member.uname, member.gname)) or (-1, -1)

    @contextlib.contextmanager
    def _opened(self, names: list[str]) -> Iterator[int]:
        held = os.open(self.folder, _FOLDER)
        try:
            for name in names:
                outer, held = held, os.open(name, _FOLDER, dir_fd=held)
                os.close(outer)
            yield held
        finally:
            os.close(held)


@functools.cache
def _ids(user: str, group: str) -> tuple[int, int] | None:
    try:
        return pwd.getpwnam(user).pw_uid, grp.getgrnam(group).gr_gid
    except (KeyError, ValueError):
        return None


def _check_database(path: Path, name: str) -> None:
    try:
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as db:
            (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.Error as error:
        verdict = str(error)
    if verdict != "ok":
        raise refusal(f"the database {name} is damaged ({verdict})")
