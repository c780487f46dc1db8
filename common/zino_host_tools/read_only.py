"""Has the kernel keep root from changing files. It all happens in a mount namespace of its own.

As a program, `python -m zino_host_tools.read_only {plain,scratch} COMMAND...` runs the command with
few capabilities, and with every mount read-only. With `scratch` it can write, but to an overlay in
memory that ends with it. A daemon's test of its configuration needs that, as it opens its logs.
"""

import contextlib
import ctypes
import os
import stat
import struct
import sys
import time

from . import mounts

NOT_RUN = 121
"""The program's exit status, if the command was not run."""

_CLONE_NEWNS = 0x20000
_MS_BIND, _MS_REC, _MS_PRIVATE = 0x1000, 0x4000, 0x40000
_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, _MOUNT_ATTR_RDONLY = 442, -100, 0x8000, 1
_PR_CAPBSET_DROP, _PR_SET_NO_NEW_PRIVS = 24, 38
_KEPT_CAPABILITIES = {
    "chown": 0,
    "dac_override": 1,
    "dac_read_search": 2,
    "fowner": 3,
    "setgid": 6,
    "setuid": 7,
    "net_bind_service": 10,
    "net_admin": 12,  # Even to list the firewall.
    "net_raw": 13,
    "sys_chroot": 18,
    "sys_resource": 24,
}
_SYS_ADMIN = 21
_STAGE = "/tmp"
_NAME_SERVICES = ("/run/systemd/resolve", "/run/systemd/userdb", "/run/nscd", "/var/lib/sss/pipes")
"""A socket can't be reached through an overlay."""
_LOG_FOLDERS = ("/var/log", "/var/www", "/srv", "/opt")
_LARGE_BYTES = 1 << 20

_libc = ctypes.CDLL(None, use_errno=True)


def enter() -> None:
    """For this process and its children. Raises OSError where that is not allowed."""
    _check(_libc.unshare(_CLONE_NEWNS), "unshare")
    wanted = struct.pack("4Q", _MOUNT_ATTR_RDONLY, 0, _MS_PRIVATE, 0)
    call, start, flags, size = map(ctypes.c_long, (_MOUNT_SETATTR, _AT_FDCWD, _AT_RECURSIVE, 32))
    _check(_libc.syscall(call, start, b"/", flags, wanted, size), "mount_setattr")


def _check(result: int, what: str) -> None:
    if result:
        raise OSError(ctypes.get_errno(), f"{what}: {os.strerror(ctypes.get_errno())}")


def _mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    names = map(os.fsencode, (source, target, kind))
    _check(_libc.mount(*names, ctypes.c_ulong(flags), options.encode()), f"mount on {target}")


def _enter_scratch() -> None:
    """After `enter`, so whatever gets no overlay stays read-only."""
    table = sorted(mounts.table(), key=lambda mount: len(mount.path))
    # The stage covers a folder, so all are opened first.
    sources = {}
    for path in (*(mount.path for mount in table), *_NAME_SERVICES):
        with contextlib.suppress(OSError):
            sources[path] = f"/proc/self/fd/{os.open(path, os.O_PATH)}"
    _mount("tmpfs", _STAGE, "tmpfs", options="size=512m,mode=700")
    root, bound = f"{_STAGE}/root", list[str]()
    os.mkdir(root)
    _overlay(sources["/"], root, f"{_STAGE}/top")
    for number, mount in enumerate(table):
        if mount.path == "/" or mount.path not in sources or mounts.under(mount.path, *bound):
            continue
        with contextlib.suppress(OSError):
            if mount.is_local and mount.kind != "overlay":
                _overlay(sources[mount.path], root + mount.path, f"{_STAGE}/{number}")
                continue
        _bind(sources[mount.path], root + mount.path)
        bound.append(mount.path)
    for path in sources.keys() & _NAME_SERVICES:
        _bind(sources[path], root + path)
    with contextlib.suppress(OSError):
        _mount("tmpfs", f"{root}/dev/shm", "tmpfs", options="size=16m")
    os.chroot(root)
    os.chdir("/")
    _empty_large_logs(bound)


def _bind(source: str, target: str) -> None:
    with contextlib.suppress(FileNotFoundError):  # Another mount may cover its place.
        _mount(source, target, flags=_MS_BIND | _MS_REC)


def _overlay(source: str, target: str, folder: str) -> None:
    upper, work = f"{folder}/upper", f"{folder}/work"
    os.makedirs(upper)
    os.mkdir(work)
    _copy_owner_and_mode(os.stat(source), upper)
    options = f"lowerdir={source},upperdir={upper},workdir={work}"
    _mount("overlay", target, "overlay", options=options)


def _copy_owner_and_mode(status: os.stat_result, path: str) -> None:
    os.chown(path, status.st_uid, status.st_gid)
    os.chmod(path, stat.S_IMODE(status.st_mode))


def _empty_large_logs(bound: list[str]) -> None:
    """Opening one to append to it would copy it whole into memory. `bound` have no overlay."""
    for top in (each for each in _LOG_FOLDERS if not mounts.under(each, *bound)):
        deadline = time.monotonic() + 0.5
        for folder, inner, names in os.walk(top):
            inner[:] = [name for name in inner if f"{folder}/{name}" not in bound]
            for path in (f"{folder}/{name}" for name in names if name.endswith("log")):
                with contextlib.suppress(OSError):
                    status = os.lstat(path)
                    if stat.S_ISREG(status.st_mode) and status.st_size > _LARGE_BYTES:
                        os.unlink(path)
                        os.mknod(path)
                        _copy_owner_and_mode(status, path)
            if time.monotonic() > deadline:
                break


def _drop_capabilities(program: str) -> None:
    """From the next exec on. Without CAP_SYS_ADMIN, no mount can be made writable again."""
    kept = set(_KEPT_CAPABILITIES.values())
    if program == "podman":  # Without it, Podman takes root for a user with no store.
        kept.add(_SYS_ADMIN)
    for capability in set(range(64)) - kept:
        _libc.prctl(_PR_CAPBSET_DROP, ctypes.c_ulong(capability), 0, 0, 0)
    _libc.prctl(_PR_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def main(mode: str, *command: str) -> int:
    try:
        if mode == "scratch":
            enter()
            _enter_scratch()
        else:
            with contextlib.suppress(OSError):  # Some containers forbid it, and these only read.
                enter()
                # apt can't check its lists' signatures without a temporary file.
                _mount("tmpfs", "/dev/shm", "tmpfs", options="size=64m")
                os.environ["TMPDIR"] = "/dev/shm"
        _drop_capabilities(command[0])
        os.execvp(command[0], command)
    except OSError as error:
        print(f"{command[0]} was not run, as it can't be kept from changing files: {error}")
    return NOT_RUN


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
