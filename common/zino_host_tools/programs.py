"""Runs the fixed commands that the tools look with.

A value is checked here, whatever the tool's schema says, and is passed as `--option=VALUE` or after
`--`. None can begin with `-` or hold a `/`, but for a search pattern.
"""

import contextlib
import os
import re
import select
import shutil
import subprocess
import sys
import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass

from zino_common.errors import ZinoError, brief

from . import read_only
from .query import Arguments, Scope
from .secrets import masked

SECONDS = 30
MAX_BYTES = 1024 * 1024
_ENVIRONMENT = {
    "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
    "LC_ALL": "C.UTF-8",
    "SYSTEMD_COLORS": "0",
    "RES_OPTIONS": "timeout:2 attempts:1",  # Dead name servers would use up the time.
}
PYTHON = [sys.executable, "-I", "-B", "-m"]
"""How root runs one of these modules: with nothing of the caller's, and leaving no cache."""

_TIME = (
    r"(\d{4}-\d\d-\d\d ?)?(\d\d:\d\d(:\d\d)?)?|now|today|yesterday|(\d+ ?[a-z]+ ){1,3}ago",
    "a time such as `2025-01-31 14:00`, `yesterday` or `2 hours ago`",
)
_SHAPES = {
    "unit": (r"[\w*][\w*:.@\\-]{0,254}", "a unit's name such as `ssh.service` or `zino-*`"),
    "priority": (
        "emerg|alert|crit|err|warning|notice|info|debug",
        "one of emerg, alert, crit, err, warning, notice, info and debug",
    ),
    "since": _TIME,
    "until": _TIME,
    "lines": (r"[1-9]\d{0,2}|1000", "a number from 1 to 1000"),
    "grep": (r"[^\x00-\x1f\ud800-\udfff]{1,200}", "a pattern of at most 200 characters"),
    "name": (r"[a-z0-9*][a-z0-9*+.:-]{0,199}", "a package's name such as `curl` or `python3-*`"),
}


@dataclass
class Output:
    text: str
    status: int = 0
    note: str = ""

    def checked(self, *good: int) -> str:
        if self.status not in (0, *good):
            raise ZinoError("bad_request", self.text or f"it ended with status {self.status}")
        return self.text

    def masked(self) -> str:
        return masked(self.text)


def checked(arguments: Arguments, *names: str) -> dict[str, str]:
    values = {name: str(arguments[name]) for name in names if arguments.get(name)}
    for name, value in values.items():
        pattern, expected = _SHAPES[name]
        if not re.fullmatch(pattern, value, re.ASCII):
            raise ZinoError("bad_request", f"{name} must be {expected}, not {brief(value)}")
    return values


def path_of(name: str) -> str | None:
    return shutil.which(name, path=_ENVIRONMENT["PATH"])


def installed(name: str) -> bool:
    return path_of(name) is not None


def is_active(unit: str, scope: Scope) -> bool:
    """Ask this before a daemon's own client is run, which may start it by its socket or D-Bus."""
    return installed("systemctl") and not run(["systemctl", "is-active", "--", unit], scope).status


def run(command: list[str], scope: Scope, given: bytes = b"", *, scratch: bool = False) -> Output:
    """`scratch` is for a program that writes as it looks. What root writes is then thrown away."""
    with contextlib.closing(pages(command, scope, given, scratch=scratch)) as output:
        ran = next(output)
    if scratch and ran.status == read_only.NOT_RUN:
        raise ZinoError("failed", ran.text)
    return ran


def pages(
    command: list[str], scope: Scope, given: bytes = b"", *, scratch: bool = False
) -> Generator[Output, None, None]:
    """Its output, MAX_BYTES at a time. A page has a note if the output goes on."""
    name = command[0]
    if not installed(name):
        raise ZinoError("not_installed", f"cannot run {name}: it is not installed")
    if scope.sudo_user is not None or (scratch and os.geteuid() == 0):
        mode = "scratch" if scratch else "plain"
        command = [*PYTHON, read_only.__name__, mode, *command]
    # In memory, as the disk may be full.
    with open(os.memfd_create("input"), "w+b") as stdin:
        stdin.write(given)
        stdin.seek(0)
        try:
            process = subprocess.Popen(
                command,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                env=_ENVIRONMENT,
                cwd="/",
            )
        except OSError as error:
            raise ZinoError("not_installed", f"cannot run {name}: {error.strerror}") from None
    with process:
        try:
            yield from _collect(process, name, scope)
        finally:
            process.kill()


def _collect(process: subprocess.Popen[bytes], name: str, scope: Scope) -> Iterator[Output]:
    assert process.stdout
    data, deadline = b"", time.monotonic() + SECONDS
    while len(data) < MAX_BYTES:
        scope.check()
        if time.monotonic() > deadline:
            raise ZinoError("timeout", f"{name} took more than {SECONDS} seconds; ask for less")
        if select.select([process.stdout], [], [], 0.1)[0]:
            if not (more := os.read(process.stdout.fileno(), MAX_BYTES - len(data))):
                yield Output(data.decode(errors="replace").rstrip(), process.wait())
                return
            data += more
        if len(data) == MAX_BYTES:
            # Whole entries only, so that no secret is cut to where the mask would miss it.
            whole = re.match(rb"(.*)\n(?=\S)", data, re.DOTALL)
            text, data = (whole[1], data[whole.end() :]) if whole else (b"", data)
            note = f"\n[stopped after {MAX_BYTES >> 20} MiB; ask for less]"
            yield Output(text.decode(errors="replace"), note=note)
