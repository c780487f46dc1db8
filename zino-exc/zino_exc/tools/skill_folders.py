"""Gathers the skills that a call may see into one folder, as each mount slows a sandbox down.

A folder is named for all that went into it, and never changes.
"""

import asyncio
import contextlib
import hashlib
import logging
import os
import shutil
from fnmatch import fnmatchcase
from pathlib import Path

from zino_common import files
from zino_common.errors import ZinoError
from zino_common.roles import bundles
from zino_common.service import bundle_cache

from ..sandbox.bubblewrap import Mount
from .invocation import Invocation

log = logging.getLogger(__name__)

INSIDE = "/skills"

_KEPT_FOLDERS = 64
_COPIED_FILES = 500
_COPIED_BYTES = 8 * 1024 * 1024
"""An administrator's skill that is larger gets a mount of its own."""
_THIS_RUN = os.urandom(8)
"""Part of each name: the copies aren't synced, so an earlier run's may have been cut short."""

Files = dict[str, tuple[bytes, bool]]
"""Each one's content, and whether it is executable."""

_gathered: dict[str, Path] = {}
"""The folders that hold only what can't change while exc runs: shipped skills, and bundles."""


async def mounts(call: Invocation) -> list[Mount]:
    sent = [await bundle_cache.fetch(call.request, digest) for digest in call.ticket.bundles]
    folders, shipped = call.settings.folders, str(files.shipped())
    may_change = any(os.path.lexists(f"{each}/skills") for each in folders if each != shipped)
    key = repr((call.settings.directory, folders, call.ticket.bundles, call.order.skills))
    if not may_change and key in _gathered:
        with contextlib.suppress(OSError):  # It has been discarded.
            os.utime(_gathered[key])
            return [Mount(INSIDE, _gathered[key])]
    try:
        found = await asyncio.to_thread(_mounts, call, sent)
    except OSError as error:
        raise ZinoError("storage", f"cannot gather the skills: {error}") from None
    if not may_change and [mount.inside for mount in found] == [INSIDE]:
        if len(_gathered) >= _KEPT_FOLDERS:
            _gathered.clear()
        _gathered[key] = found[0].outside
    return found


def _mounts(call: Invocation, sent: list[bundles.Bundle]) -> list[Mount]:
    found = files.layered(call.settings.folders, "skills/*/")
    skills: dict[str, Path | Files] = {path.name: path.resolve() for path in found if path.is_dir()}
    for bundle in sent:
        skills |= _skills_in(bundle)
    if (patterns := call.order.skills) is not None:
        skills = {n: s for n, s in skills.items() if any(fnmatchcase(n, p) for p in patterns)}
    if not skills:
        return []
    installed = {name: path for name, path in skills.items() if isinstance(path, Path)}
    states = {name: _state(path) for name, path in installed.items()}
    large = [name for name, state in states.items() if state is None]
    inputs = ascii((call.ticket.bundles, list(skills), states)).encode()
    try:
        folder = call.workspaces.skills(hashlib.sha256(_THIS_RUN + inputs).hexdigest())
        try:
            os.utime(folder)
        except FileNotFoundError:
            _build(folder, skills | {name: {} for name in large})
            _discard_oldest(folder.parent)
    except (OSError, ZinoError) as error:
        # The call may be the one that would make room. A user's own skills exist only as copies.
        log.warning("cannot gather the skills, so only the installed ones are shown: %s", error)
        return [Mount(f"{INSIDE}/{name}", path) for name, path in installed.items()]
    return [Mount(INSIDE, folder), *(Mount(f"{INSIDE}/{n}", installed[n]) for n in large)]


def _skills_in(bundle: bundles.Bundle) -> dict[str, Files]:
    skills: dict[str, Files] = {}
    for path, content in bundle.files.items():
        match path.split("/", 2):
            case ["skills", name, inner]:
                skills.setdefault(name, {})[inner] = (content, path in bundle.executable)
    return skills


def _state(skill: Path) -> list[tuple[str, int, int, int]] | None:
    """What changes when any of its files does. None if it is too large to copy."""
    state, pending, size = [], [str(skill)], 0
    try:
        while pending:
            with os.scandir(pending.pop()) as entries:
                for entry in entries:
                    status = entry.stat(follow_symlinks=False)
                    state.append((entry.path, status.st_ino, status.st_size, status.st_ctime_ns))
                    size += status.st_size
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
                    if len(state) > _COPIED_FILES or size > _COPIED_BYTES:
                        return None
    except OSError:
        return None
    return state


def _build(folder: Path, skills: dict[str, Path | Files]) -> None:
    import tempfile

    with tempfile.TemporaryDirectory(dir=folder.parent, ignore_cleanup_errors=True) as scratch:
        draft = Path(scratch, "draft")
        for name, skill in skills.items():
            (draft / name).mkdir(parents=True)
            if isinstance(skill, Path):
                _copy(skill, draft / name)
                continue
            for inner, (content, executable) in skill.items():
                path = draft / name / inner
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                path.chmod(0o700 if executable else 0o600)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():  # Else another call was first.
                raise


def _copy(source: Path, target: Path) -> None:
    """Links stay links. What exc can't read, a sandbox couldn't either."""
    for path in source.iterdir():
        copy = target / path.name
        with contextlib.suppress(PermissionError, FileNotFoundError):
            if path.is_symlink():
                copy.symlink_to(path.readlink())
            elif path.is_dir():
                copy.mkdir()
                _copy(path, copy)
            elif path.is_file():
                shutil.copyfile(path, copy)
                copy.chmod(0o700 if path.stat().st_mode & 0o111 else 0o600)


def _discard_oldest(parent: Path) -> None:
    with contextlib.suppress(FileNotFoundError):  # Another call is at it.
        for old in sorted(parent.iterdir(), key=os.path.getmtime)[:-_KEPT_FOLDERS]:
            shutil.rmtree(old, ignore_errors=True)
