"""A throwaway Debian with a real systemd and no network but its own loopback."""

import ctypes
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from . import GuestError

T = TypeVar("T")

_ENVIRONMENT = {
    "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
    "LANG": "C.UTF-8",
    "DEBIAN_FRONTEND": "noninteractive",
}
_CLONE_NEWNET = 0x40000000
_UP = ("running", "degraded")
_WAIT_SECONDS = 120


class Guest:
    """It is on for the length of a `with` block."""

    def __init__(self, folder: Path, layers: Sequence[Path], shares: Mapping[str, Path]) -> None:
        """`layers` lie under its files, topmost first. `shares` appear in /srv, by name."""
        self.layers = [folder / "changes", *layers]
        """For another guest to carry on from, once this one is off."""
        self.shares = shares
        self._folder = folder
        self._launcher: subprocess.Popen[bytes] | None = None
        self._init: int | None = None
        self._started: list[subprocess.Popen[str]] = []

    def __enter__(self) -> Self:
        self.power_on()
        return self

    def __exit__(self, *_: object) -> None:
        self.power_off()

    def power_on(self) -> None:
        """Boot it, from the files that it left if it has been on before."""
        self._cgroup = Path(tempfile.mkdtemp(prefix="zino-guest-", dir=_own_cgroup()))
        self._cgroup.chmod(0o755)
        command: list[str | Path] = [Path(__file__).with_name("boot"), self._cgroup, self._folder]
        command.append(":".join(map(str, self.layers[1:])))
        command += (f"{name}={path}" for name, path in self.shares.items())
        with (self._folder / "log").open("w") as log:
            self._launcher = subprocess.Popen(
                command, env=_ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        try:
            _wait("start", self._find_init)
            _wait("boot", self._has_booted)
            # nspawn covers parts of /proc, and the kernel lets bubblewrap mount a new one only
            # while a whole one exists. This also hides a unit that covers it: see test_kernel.py.
            self.run("mkdir -m 700 /run/whole; mount --mkdir -t proc proc /run/whole/proc")
        except BaseException:
            self.cut_power()
            raise

    def power_off(self) -> None:
        try:
            if self._init and not self._is_off():
                os.kill(self._init, signal.SIGRTMIN + 4)
                _wait("shut down", self._is_off)
        finally:
            self.cut_power()

    def cut_power(self) -> None:
        """Kill all its processes at once. Unlike in a real cut, writes that weren't synced stay."""
        if not self._launcher:
            return
        (self._cgroup / "cgroup.kill").write_text("1")
        self._launcher.kill()
        _wait("end", lambda: self._is_off() and self._is_empty())
        for group, _, _ in os.walk(self._cgroup, topdown=False):
            os.rmdir(group)
        self._launcher = self._init = None

    def _is_off(self) -> bool:
        # nsenter stops whenever its child does, and the guest can't end until it has reaped that.
        for process in self._started:
            process.send_signal(signal.SIGCONT)
        return not self._launcher or self._launcher.poll() is not None

    def _has_booted(self) -> bool:
        state = self.run("timeout 10 systemctl is-system-running --wait", check=False).stdout
        if state == "maintenance":
            raise GuestError("the guest went into emergency mode")
        return state in _UP

    def _is_empty(self) -> bool:
        return "populated 0" in (self._cgroup / "cgroup.events").read_text()

    def _find_init(self) -> bool:
        if self._is_off():
            raise GuestError((self._folder / "log").read_text())
        members = self._cgroup / "payload/init.scope/cgroup.procs"
        with suppress(OSError):  # It isn't there yet, or a child of init has ended.
            # Not simply the lowest number, since the host's numbers wrap around.
            for member in members.read_text().split():
                if re.search(r"^NSpid:.*\t1$", Path(f"/proc/{member}/status").read_text(), re.M):
                    self._init = int(member)
        return self._init is not None

    def start(self, command: str, user: str = "root") -> subprocess.Popen[str]:
        """Start a shell command, with the groups that the user would have on logging in now."""
        # Its init's number may by now be that of a process of the host.
        if not self._launcher or self._launcher.poll() is not None:
            raise GuestError("the guest is off")
        words = ["nsenter", f"--target={self._init}", "--all", "--root", "--wd"]
        words += ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups"]
        process = subprocess.Popen(
            [*words, "sh", "-ec", command],
            env=_ENVIRONMENT,
            errors="replace",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self._started = [*(each for each in self._started if each.returncode is None), process]
        return process

    def run(
        self, command: str, user: str = "root", *, stdin: str = "", check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        """Run a shell command, which must succeed unless `check` is false."""
        process = self.start(command, user)
        stdout, stderr = _output(process, stdin)
        if check and process.returncode:
            raise GuestError(f"{command}: {stdout}{stderr}")
        return subprocess.CompletedProcess(command, process.returncode, stdout.strip(), stderr)

    def write(self, path: str | Path, text: str) -> None:
        self.run(f"mkdir -p {Path(path).parent}; cat >{path}", stdin=text)

    @property
    def root(self) -> Path:
        """Its files, for the host to read. An absolute link among them leads to the host's."""
        return Path(f"/proc/{self._init}/root")

    def copy_files(self, folder: Path) -> None:
        """Copy its root file system to a new folder on the host."""
        source = f"{self.root}/."
        subprocess.run(["cp", "--archive", "--one-file-system", source, folder], check=True)

    def copy_changes(self, folder: Path) -> None:
        """Copy its topmost layer, as it is at one moment, to a new folder on the host."""
        (self._cgroup / "cgroup.freeze").write_text("1")
        try:
            _wait("pause", lambda: "frozen 1" in (self._cgroup / "cgroup.events").read_text())
            subprocess.run(["cp", "--archive", self.layers[0], folder], check=True)
        finally:
            (self._cgroup / "cgroup.freeze").write_text("0")

    def apt(self, words: str) -> subprocess.CompletedProcess[str]:
        """Without fsync, which is slow, and which a guest's power cut doesn't need."""
        return self.run(f"apt-get --yes -oDpkg::Options::=--force-unsafe-io {words}")

    def use_repositories(self, *names: str) -> None:
        lines = (f"deb [trusted=yes] file:/srv/{name} ./\n" for name in names)
        self.write("/etc/apt/sources.list", "".join(lines))
        self.apt("update")

    def show(self, unit: str, name: str) -> str:
        """One of a unit's properties."""
        return self.run(f"systemctl show --value --property={name} {unit}").stdout

    def journal(self, matches: str = "") -> list[dict[str, Any]]:
        """This boot's entries, each a dict of all its fields."""
        lines = self.run(f"journalctl --sync; journalctl --boot --all --output=json {matches}")
        return [json.loads(line) for line in lines.stdout.splitlines()]

    def in_network(self, make: Callable[[], T]) -> T:
        """Call `make` so that the sockets it opens are on the guest's loopback."""

        def enter() -> T:
            with open(f"/proc/{self._init}/ns/net") as namespace:
                if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), _CLONE_NEWNET):
                    raise OSError(ctypes.get_errno(), "setns")
            return make()

        with ThreadPoolExecutor(1) as thread:  # setns moves only the thread that calls it.
            return thread.submit(enter).result()


def _output(process: subprocess.Popen[str], stdin: str | None) -> tuple[str, str]:
    while True:
        try:
            return process.communicate(stdin, timeout=30)
        except subprocess.TimeoutExpired:
            process.send_signal(signal.SIGCONT)  # A guest that shuts down stops nsenter.
            stdin = None


def _wait(deed: str, done: Callable[[], bool]) -> None:
    deadline = time.monotonic() + _WAIT_SECONDS
    while not done():
        if time.monotonic() > deadline:
            raise GuestError(f"the guest didn't {deed} in {_WAIT_SECONDS} seconds")
        time.sleep(0.02)


def _own_cgroup() -> str:
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    points = [point for _, point, kind, *_ in mounts if kind == "cgroup2"]
    if not points:
        raise GuestError("guests need a mounted cgroup2 file system")
    return points[0] + Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip()
