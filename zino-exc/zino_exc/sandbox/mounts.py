"""Which of the host's paths a sandbox may be shown."""

import os
import pwd
import stat
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from zino_common import files, ops
from zino_common.errors import ZinoError
from zino_common.policy.paths import WORKSPACE

from ..workspace import nofollow
from .bubblewrap import SYSTEM, Mount

_NEVER = {
    "the kernel's own files": ("/proc", "/sys", "/dev"),
    "the sockets of services": ("/run", "/var/run"),
    "the journal": ("/var/log/journal",),
    "a home": ("/home", "/root"),
    "ZINO's configuration": ("/etc/zino", "/etc/credstore", "/etc/credstore.encrypted"),
    "ZINO's state": ("/var/lib/zino",),
    "a folder of the sandbox's own": (WORKSPACE, "/packages", "/skills", "/instruments"),
}
_HUMAN_UIDS = range(1000, 60000)


def of_host(path: str, settings: ops.Configuration) -> Mount:
    """Read-only and at the same place. Raises ZinoError("forbidden") if it can't be."""
    place = Path("/", os.path.normpath(path).lstrip("/"))

    def refusal(reason: str) -> ZinoError:
        return ZinoError("forbidden", f"{path} is not mounted: {reason}")

    if not os.path.isabs(path):
        raise refusal("it is not an absolute path")
    if place == Path("/tmp"):
        raise refusal("a sandbox has its own; name a folder in it")
    for what, guarded in _guarded(settings):
        if place.is_relative_to(guarded) or guarded.is_relative_to(place):
            raise refusal(f"it would expose {what}")
    try:
        status = nofollow.status(place)
    except OSError as error:
        raise refusal(str(error.strerror)) from None
    # Whoever can write in a permitted folder could point a link at anything.
    if os.path.realpath(place) != str(place):
        raise refusal("it leads through a symbolic link; name the real path")
    if status is None or not (stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode)):
        raise refusal("there is no such file or folder")
    return Mount(str(place), place, identity=(status.st_dev, status.st_ino))


def instruments(settings: ops.Configuration) -> list[Mount]:
    found = files.layered(settings.folders, "instruments/*/")
    kept = (path for path in found if path.is_dir() and not files.is_leftover(path.name))
    return [Mount(f"/instruments/{path.name}", path.resolve()) for path in kept]


def hidden(settings: ops.Configuration) -> list[str]:
    """ZINO's own folders that lie among the system's programs, as under /usr/local."""
    tops = tuple(f"{top}/" for top in SYSTEM)
    own = {path for _, path in _own_folders(settings) if path.startswith(tops)}
    inside = sorted(filter(os.path.isdir, own))
    return [path for path in inside if not any(path.startswith(f"{top}/") for top in inside)]


def _guarded(settings: ops.Configuration) -> Iterator[tuple[str, Path]]:
    yield from ((what, Path(path)) for what, paths in _NEVER.items() for path in paths)
    yield from ((what, Path(path)) for what, path in _own_folders(settings))
    yield from (("a home", home) for home in _homes())
    # A read-only mount doesn't keep a program from connecting.
    yield from (("a socket that is in use", path) for path in sockets())


def _own_folders(settings: ops.Configuration) -> Iterator[tuple[str, str]]:
    if settings.directory:
        yield "ZINO's state", os.path.realpath(Path(settings.directory).parent)
    for folder in map(Path, settings.folders):
        if folder != files.shipped():
            yield "ZINO's configuration", os.path.realpath(folder)
    if credentials := os.environ.get("CREDENTIALS_DIRECTORY"):
        yield "ZINO's secrets", os.path.realpath(credentials)


@cache
def _homes() -> set[Path]:
    people = [user for user in pwd.getpwall() if user.pw_uid in _HUMAN_UIDS]
    homes = ["/home", "/root", os.path.expanduser("~"), *(user.pw_dir for user in people)]
    return {Path(os.path.realpath(home)) for home in homes if os.path.isabs(home)} - {Path("/")}


def sockets() -> Iterable[Path]:
    lines = os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()
    names = {line.split(maxsplit=7)[-1] for line in lines if line}
    return [Path(os.path.realpath(name)) for name in names if name.startswith("/")]
