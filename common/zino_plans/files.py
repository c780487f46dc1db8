"""The steps that change files: saving what is there, changing it, and putting it back."""

import base64
import contextlib
import errno
import os
import shutil
import stat
from collections.abc import Iterator

from zino_common.errors import ZinoError

from . import paths, programs
from .plan import Step
from .record import Record, Saved, Store

_DERIVED = ("security.ima", "security.evm")
_CAPABILITY = "security.capability"


class Files:
    """For one plan. Every change is one rename, so that a crash leaves no half of a file."""

    def __init__(self, record: Record, store: Store) -> None:
        self._record = record
        self._store = store

    def save(self, step: Step) -> list[Saved]:
        _require_no_link(step.path, follow=step.do not in ("remove", "link"))
        if (step.do == "remove" or step.recursive) and (mounted := paths.mount_within(step.path)):
            raise ZinoError("conflict", f"something is mounted on {mounted}")
        if step.do != "chmod" and not (step.do == "mkdir" and os.path.isdir(step.path)):
            return [self.copy(step.path)]
        found = (
            list(paths.walk(step.path)) if step.recursive else [(step.path, os.lstat(step.path))]
        )
        if len(found) > paths.MAX_ENTRIES:
            raise ZinoError("too_large", f"it holds more than {paths.MAX_ENTRIES:,} files")
        return [_access(*each) for each in found]

    def copy(self, path: str) -> Saved:
        if not os.path.lexists(path):
            return Saved(path, folders=paths.missing_folders(path))
        name = str(len(os.listdir(self._store.saved)))
        programs.run("cp", "--archive", "--", path, str(self._store.saved / name))
        _flush(str(self._store.saved / name))
        return Saved(path, name)

    def apply(self, step: Step, saved: list[Saved]) -> None:
        path, mode = step.path, int(step.mode, 8) if step.mode else None
        owner = paths.ids(step.owner)
        if saved[0].access:
            for each in saved:
                _set_access(each.path, mode, *owner)
            return
        if step.do == "remove":
            if saved[0].copy is None:
                raise FileNotFoundError(errno.ENOENT, "there is no such file")
            with self._draft(path) as draft:
                try:
                    os.rename(path, draft)
                except OSError as error:
                    if error.errno != errno.EXDEV:  # overlayfs can't rename a lower folder.
                        raise
                    shutil.rmtree(path)
            return
        for folder in saved[0].folders:
            os.mkdir(folder, 0o700)
            _set_access(folder, _folder_mode(folder), *self._new_owner(folder))
        with self._draft(path) as draft:
            if step.do == "mkdir":
                os.mkdir(draft, 0o700)
                _set_access(draft, _folder_mode(draft), *self._new_owner(path))
            elif step.do == "link":
                os.symlink(step.target, draft)
                os.lchown(draft, *self._new_owner(path))
            else:
                self._write(draft, path, _new_content(step, path), mode)
            if step.owner or step.mode:
                _set_access(draft, mode, *owner)
            os.rename(draft, path)
        programs.run("sync", os.path.dirname(path), check=False)

    def restore(self, saved: Saved, step: Step) -> Iterator[str]:
        """Yields what stays. It may be run again, after a crash at any point."""
        path = saved.path
        _require_no_link(path, follow=False)
        if saved.access:
            if os.path.lexists(path):
                _set_access(path, *saved.access)
                if saved.capability:
                    value = bytes.fromhex(saved.capability)
                    os.setxattr(path, _CAPABILITY, value, follow_symlinks=False)
            return
        if mounted := paths.mount_within(path):
            if not (saved.copy and _is_the_same(path, str(self._store.saved / saved.copy))):
                raise ZinoError("conflict", f"something is mounted on {mounted}")
            return
        if os.path.isdir(os.path.dirname(path)) or saved.copy:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with self._draft(path) as draft:
                yield from self._put_back(saved, draft, step)
        for folder in filter(os.path.isdir, reversed(saved.folders)):
            if os.listdir(folder):
                yield f"The folder {folder} stays, as something else has been put in it."
                break
            os.rmdir(folder)

    def _put_back(self, saved: Saved, draft: str, step: Step) -> Iterator[str]:
        path, now = saved.path, paths.fingerprint(saved.path)
        copy = saved.copy and str(self._store.saved / saved.copy)
        if copy and _is_the_same(path, copy):
            return
        if copy:
            programs.run("cp", "--archive", "--", copy, draft)
            _flush(draft)
        elif saved.content is not None:
            self._write(draft, path, base64.b64decode(saved.content), None)
        if now != paths.ABSENT and os.path.isdir(path) and not os.path.islink(path):
            if os.listdir(path):
                whose = "what was put in it" if step.do == "mkdir" else "the folder that was there"
                yield f"{path}: {whose} is now in {self._move_aside(path)}."
            else:
                os.rmdir(path)
        elif now != paths.ABSENT and not self._is_its_work(saved, step):
            yield f"{path} had changed since. That version is now {self._move_aside(path)}."
        if os.path.lexists(draft):
            os.rename(draft, path)
        elif os.path.lexists(path):
            os.unlink(path)

    def _is_its_work(self, saved: Saved, step: Step) -> bool:
        """Whether what is there now is what the step put there."""
        with contextlib.suppress(OSError, ZinoError):
            if step.do == "link":
                return os.readlink(step.path) == step.target
            if step.new is not None or step.content is not None:
                made = _new_content(step, str(self._store.saved / str(saved.copy)))
                return paths.content(step.path) == made
        return bool(step.packages)

    def _move_aside(self, path: str) -> str:
        self._store.set_aside.mkdir(0o700, parents=True, exist_ok=True)
        taken = len(os.listdir(self._store.set_aside))
        place = str(self._store.set_aside / f"{taken}-{os.path.basename(path)[:200]}")
        programs.run("mv", "--no-target-directory", "--", path, place)
        return place

    @contextlib.contextmanager
    def _draft(self, path: str) -> Iterator[str]:
        """A free name beside it, which no conf.d takes for its own, and which a recovery knows."""
        draft = os.path.join(os.path.dirname(path), f".zino-{self._record.plan_id}~")
        _remove(draft)
        try:
            yield draft
        finally:
            _remove(draft)

    def _write(self, draft: str, path: str, data: bytes, mode: int | None) -> None:
        """It gets the owner, mode and attributes of the file that it will replace."""
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(data)
            file.flush()
            if os.path.exists(path):
                _copy_access(path, file.fileno())
            else:
                os.fchown(file.fileno(), *self._new_owner(path))
                os.fchmod(file.fileno(), 0o644 if mode is None else 0o600)
            os.fsync(file.fileno())

    def _new_owner(self, path: str) -> tuple[int, int]:
        """What root makes in the user's own folder is the user's."""
        folder = os.stat(os.path.dirname(path))
        is_theirs = folder.st_uid == self._record.uid != os.geteuid()
        return (folder.st_uid, folder.st_gid) if is_theirs else (-1, -1)


def _access(path: str, status: os.stat_result) -> Saved:
    saved = Saved(path, access=[stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid])
    with contextlib.suppress(OSError):
        saved.capability = os.getxattr(path, _CAPABILITY, follow_symlinks=False).hex()
    return saved


def _folder_mode(new: str) -> int:
    """It keeps the setgid bit that it has inherited."""
    return 0o755 | os.lstat(new).st_mode & stat.S_ISGID


def newcomers(step: Step, saved: list[Saved]) -> Iterator[str]:
    """After a change of a whole folder's owner has been taken back."""
    if step.recursive and os.path.lexists(step.path):
        known = {each.path for each in saved}
        if new := [path for path, _ in paths.walk(step.path) if path not in known]:
            yield f"{len(new):,} newer files in {step.path} keep their owner, such as {new[0]}."


def _flush(path: str) -> None:
    whole = ["--file-system"] if os.path.isdir(path) or os.path.islink(path) else [path]
    programs.run("sync", *whole, os.path.dirname(path))


def _new_content(step: Step, source: str) -> bytes:
    needs_old = step.content is None or (step.encoding and os.path.lexists(source))
    if len(data := paths.content(source) if needs_old else b"") > paths.MAX_FILE_BYTES:
        raise ZinoError("too_large", "it holds more than 1 MiB")
    return paths.changed(data, step)


def _require_no_link(path: str, *, follow: bool) -> None:
    """The question named the place itself."""
    if paths.resolved(path, follow=follow) != path:
        raise ZinoError("conflict", f"{path} now leads through a link to another place")


def _is_the_same(path: str, copy: str) -> bool:
    """Then it is left alone: it may be a mount point, or have no room beside it."""
    if paths.fingerprint(path) != paths.fingerprint(copy):
        return False
    try:
        programs.run("diff", "--brief", "--recursive", "--no-dereference", "--", path, copy)
    except ZinoError:
        return False
    return True


def _set_access(path: str, mode: int | None, uid: int, gid: int) -> None:
    """Through a descriptor, since whoever owns a folder on the way could swap it for a link."""
    descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
    try:
        status, opened = os.fstat(descriptor), f"/proc/self/fd/{descriptor}"
        if os.readlink(opened) != path:
            raise ZinoError("conflict", f"{path} now leads through a link to another place")
        changes_owner = uid not in (-1, status.st_uid) or gid not in (-1, status.st_gid)
        if stat.S_ISLNK(status.st_mode):
            if changes_owner:
                os.lchown(path, uid, gid)
            return
        if changes_owner:
            os.chown(opened, uid, gid)
        if mode is not None:
            os.chmod(opened, mode)
    finally:
        os.close(descriptor)


def _copy_access(path: str, descriptor: int) -> None:
    status, names = os.lstat(path), _attributes(path)
    os.fchown(descriptor, status.st_uid, status.st_gid)
    for name in _attributes(descriptor) - names:
        os.removexattr(descriptor, name)
    for name in names:
        os.setxattr(descriptor, name, os.getxattr(path, name))
    os.fchmod(descriptor, stat.S_IMODE(status.st_mode))


def _attributes(file: str | int) -> set[str]:
    try:
        return set(os.listxattr(file)).difference(_DERIVED)
    except OSError:  # Its file system has none.
        return set()


def _remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)
