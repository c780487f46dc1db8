"""Unpacks and checks a whole backup beside what it replaces, then swaps the two by renaming."""

import contextlib
import errno
import fcntl
import gzip
import io
import json
import os
import re
import tarfile
import tempfile
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from zino_common import __version__
from zino_common.errors import ZinoError
from zino_sdk import reaper

from ... import system
from .layout import CONFIG, FORMAT, MANIFEST, STATES, Installation
from .unpack import Unpacker, refusal

Members = Iterator[tuple[tarfile.TarInfo, IO[bytes] | None]]

_PIN = "conf.d/zz-restored.yaml"
_PIECE = 1024 * 1024


def restore(installation: Installation, source: Path) -> list[Path]:
    """Returns the folders that hold what was replaced."""
    with contextlib.ExitStack() as stack:
        try:
            config, state = _unpack(installation, _members(source), stack)
        except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise refusal(f"{source} is damaged, or is no backup ({error})") from None
        if installation.under_systemd:
            stack.callback(system.run, "systemctl", "start", "zino.target")
            system.run("systemctl", "stop", "zino.target")
        with _no_daemon_in(state.parent):
            return _swap(installation, config, state)


def _members(source: Path) -> Members:
    with gzip.open(source) as zipped, tarfile.open(fileobj=zipped, mode="r|") as tar:
        for member in tar:
            yield member, tar.extractfile(member) if member.isreg() else None
        while zipped.read(_PIECE):  # The checksum is at the very end.
            pass


def _unpack(
    installation: Installation, members: Members, stack: contextlib.ExitStack
) -> tuple[Path, Path]:
    _check_manifest(members)
    folder = _draft_in(installation.config.parent, stack)
    config, state = Unpacker("config", folder, service_accounts=False), None
    for member, content in members:
        if not state and member.name.startswith("state/"):
            place = _keep_locations(installation, config)
            if not installation.under_systemd:
                with _no_daemon_in(place):  # Said now, and not after a long wait.
                    pass
            folder = _draft_in(place, stack)
            state = Unpacker("state", folder, service_accounts=installation.under_systemd)
        (state or config).add(member, content)
    if not state:
        raise refusal("it holds no data")
    config.finish()
    state.finish()
    os.sync()
    return config.folder, state.folder


def _check_manifest(members: Members) -> None:
    def numbers(version: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d{1,9}", version)[:3]]

    member, content = next(members, (None, None))
    manifest = None
    if member and member.name == MANIFEST and content:
        with contextlib.suppress(ValueError):
            manifest = json.loads(content.read(_PIECE))
    match manifest:
        case {"format": int(form), "zino": str(version)}:
            if form != FORMAT or numbers(version) > numbers(__version__):
                raise refusal(f"it has format {form}, from ZINO {version}; install that or a newer")
        case _:
            raise refusal("it has no manifest, so `zino-cli backup` did not make it")


def _keep_locations(installation: Installation, config: Unpacker) -> Path:
    """Where the state goes. An installation keeps its places, wherever the backup came from."""
    if not (config.folder / CONFIG).exists():
        raise refusal("it holds no configuration")
    theirs = installation.locations(config.folder / CONFIG)
    ours = theirs
    with contextlib.suppress(ZinoError):  # A lost or broken configuration is a reason to restore.
        ours = installation.locations()
    if ours != theirs:
        folder, pin = tarfile.TarInfo("config/conf.d"), tarfile.TarInfo(f"config/{_PIN}")
        folder.type, folder.mode = tarfile.DIRTYPE, 0o755
        if not os.path.lexists(config.folder / "conf.d"):
            config.add(folder, None)
        if not (config.folder / "conf.d").is_symlink():
            (config.folder / _PIN).unlink(missing_ok=True)
        config.add(pin, io.BytesIO(json.dumps(ours, indent=2, ensure_ascii=False).encode()))
    return Path(ours["state_dir"])


def _draft_in(folder: Path, stack: contextlib.ExitStack) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(prefix=".restoring-", dir=folder))
    stack.callback(reaper.remove, draft)
    return draft


@contextlib.contextmanager
def _no_daemon_in(state: Path) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        try:
            lock = os.open(state / "daemon/lock", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            stack.callback(os.close, lock)
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except FileNotFoundError:
            pass
        except BlockingIOError:
            raise ZinoError("busy", f"a zino-daemon is using {state}; stop it first") from None
        yield


def _swap(installation: Installation, config: Path, state: Path) -> list[Path]:
    prefix = time.strftime(".replaced-%Y%m%d-%H%M%S-")
    kept = [Path(tempfile.mkdtemp(prefix=prefix, dir=new.parent)) for new in (config, state)]
    old = [installation.config.name, *installation.config_names()]
    new = {
        name: installation.config.name if name == CONFIG else name for name in os.listdir(config)
    }
    moves = [
        (config.parent / name, kept[0] / name) for name in dict.fromkeys([*old, *new.values()])
    ]
    moves += [(state.parent / name, kept[1] / name) for name in STATES]
    moves += [(config / name, config.parent / target) for name, target in new.items()]
    moves += [(state / name, state.parent / name) for name in STATES]
    with contextlib.ExitStack() as undo:
        for source, target in moves:
            if os.path.lexists(source):
                _move(source, target)
                undo.callback(_move, target, source)
        undo.pop_all()
    for folder in kept:
        with contextlib.suppress(OSError):
            folder.rmdir()  # Only if there was nothing to keep.
    return [folder for folder in kept if folder.exists()]


def _move(source: Path, target: Path) -> None:
    try:
        source.rename(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        # An overlay can't rename a lower layer's folder. mv copies it, with its owners and links.
        system.run("mv", "--no-target-directory", "--", str(source), str(target))
