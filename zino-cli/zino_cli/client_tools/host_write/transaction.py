"""Replaces a file, checks and reloads, and puts the old one back if either fails.

A program of its own, on the standard library alone, so that one sudo covers it all and it ends
well even if zino-cli or the terminal is gone. It reads its order as JSON, and prints its report as
the last line. With a path as its argument, it reports that file's content and changes nothing.
"""

import base64
import contextlib
import json
import os
import signal
import stat
import subprocess
import sys
import tempfile
import time
from typing import Any

MAX_FILE_BYTES = 1024 * 1024
STEP_SECONDS = 120
_OUTPUT_BYTES = 4000
_DERIVED = ("security.ima", "security.evm")
_signals: list[int] = []


def read(path: str) -> bytes | None:
    """None if there is no such file."""
    if os.path.realpath(path) != path:
        raise OSError(0, "it leads through a link to another place")
    try:
        status = os.lstat(path)
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "it is not a regular file")
    if status.st_nlink > 1:
        raise OSError(0, "it has other hard links, which a replacement would leave behind")
    with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise OSError(0, "it holds more than 1 MiB")
    return data


def pack(data: bytes | None) -> str | None:
    return None if data is None else base64.b64encode(data).decode()


def unpack(text: str | None) -> bytes | None:
    return None if text is None else base64.b64decode(text, validate=True)


class _File:
    """Whatever is put there gets the owner, mode and attributes that the file has now."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._owner, self._mode = (-1, -1), 0o644
        self._attributes: dict[str, bytes] | None = None
        if os.path.exists(path):
            status = os.lstat(path)
            self._owner, self._mode = (status.st_uid, status.st_gid), stat.S_IMODE(status.st_mode)
            self._attributes = {name: os.getxattr(path, name) for name in _attributes(path)}

    def put(self, data: bytes | None) -> None:
        folder = os.path.dirname(self._path)
        if data is None:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(self._path)
            return
        # Named so that no conf.d takes it for a part of itself.
        handle, partial = tempfile.mkstemp(prefix=".zino-", suffix="~", dir=folder)
        try:
            with open(handle, "wb") as file:
                file.write(data)
                file.flush()
                os.fchown(handle, *self._owner)
                if self._attributes is not None:
                    for name in _attributes(partial) - self._attributes.keys():
                        os.removexattr(handle, name)
                    for name, value in self._attributes.items():
                        os.setxattr(handle, name, value)
                os.fchmod(handle, self._mode)
                os.fsync(handle)
            os.replace(partial, self._path)
        except OSError:
            os.unlink(partial)
            raise


def _attributes(path: str) -> set[str]:
    try:
        return set(os.listxattr(path)).difference(_DERIVED)
    except OSError:  # Its file system has none.
        return set()


def _step(command: str, said: list[str], *, to_the_end: bool = False) -> bool:
    """A step that isn't root's stays with the terminal, as it may use sudo itself."""
    apart = os.geteuid() == 0
    with open(os.memfd_create("output"), "r+b") as output:  # The disk may be full.
        process = subprocess.Popen(
            ["/bin/bash", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=apart,
        )
        deadline = time.monotonic() + STEP_SECONDS
        while process.poll() is None:
            size = os.fstat(output.fileno()).st_size
            if (_signals and not to_the_end) or time.monotonic() > deadline or size > 1 << 24:
                with contextlib.suppress(OSError):
                    (os.killpg if apart else os.kill)(process.pid, signal.SIGKILL)
                said.append(f"$ {command}\n[stopped]")
                return False
            time.sleep(0.02)
        output.seek(max(os.fstat(output.fileno()).st_size - _OUTPUT_BYTES, 0))
        said.append(f"$ {command}\n{output.read(_OUTPUT_BYTES).decode(errors='replace')}".strip())
    return process.returncode == 0


def _change(order: dict[str, Any], said: list[str]) -> tuple[str, str]:
    """What became of the file (changed, unchanged or stuck), and why."""
    path, old = order["path"], unpack(order["old"])
    if read(path) != old:
        return "unchanged", "it has changed since the diff was made"
    file = _File(path)
    file.put(unpack(order["new"]))
    for name in ("check", "reload"):
        try:
            passed = not order[name] or _step(order[name], said)
        except OSError as error:
            passed = False
            said.append(str(error))
        if passed and not _signals:
            continue
        why = "it was interrupted" if _signals else f"the {name} failed"
        try:
            file.put(old)
        except OSError as error:
            return "stuck", f"{why}, and the old file could NOT be put back: {error.strerror}"
        why += ", so the file is as it was"
        if name == "reload" and order[name]:
            again = _step(order[name], said, to_the_end=True)
            why += "; it was reloaded" if again else "; reloading that FAILED too"
        return "unchanged", why
    return "changed", ""


def main() -> None:
    said: list[str] = []
    report: dict[str, object]
    try:
        if sys.argv[1:]:
            report = {"state": "read", "content": pack(read(sys.argv[1]))}
        else:
            order = json.load(sys.stdin)
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
                signal.signal(number, lambda number, _: _signals.append(number))
            state, why = _change(order, said)
            report = {"state": state, "why": why}
    except OSError as error:
        report = {"state": "unchanged", "why": error.strerror}
    report |= {"output": "\n".join(said), "interrupted": signal.SIGINT in _signals}
    with contextlib.suppress(OSError):
        print("\n" + json.dumps(report), flush=True)


if __name__ == "__main__":
    main()
