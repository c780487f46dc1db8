"""A throwaway Debian with a real systemd and no network but its own loopback."""

import ctypes
import json
import os
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.zino import eventually

_ENVIRONMENT = {
    "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
    "LANG": "C.UTF-8",
    "DEBIAN_FRONTEND": "noninteractive",
}
_CLONE_NEWNET = 0x40000000
_UP = ("running", "degraded")


class Guest:
    def __init__(self, folder, layers, shares):
        """`layers` lie under its files, topmost first. `shares` appear in /srv, by name."""
        self.layers = [folder / "changes", *layers]
        """For another guest to carry on from, once this one is off."""
        self._cgroup = Path(tempfile.mkdtemp(prefix="zino-guest-", dir=_own_cgroup()))
        self._cgroup.chmod(0o755)
        self._init = None
        self._started = []
        self._log = folder / "log"
        command = [Path(__file__).with_name("boot"), self._cgroup, folder]
        command += [":".join(map(str, layers)), *(f"{n}={path}" for n, path in shares.items())]
        with self._log.open("w") as log:
            self._launcher = subprocess.Popen(
                command, env=_ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def __enter__(self):
        try:
            self._init = eventually(self._find_init)
            eventually(lambda: self.run("systemctl is-system-running", check=False).stdout in _UP)
            # nspawn covers parts of /proc, and the kernel lets bubblewrap mount a new one only
            # while a whole one exists. This also hides a unit that covers it: see test_kernel.py.
            self.run("mkdir -m 700 /run/whole; mount --mkdir -t proc proc /run/whole/proc")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        try:
            if self._init:
                os.kill(self._init, signal.SIGRTMIN + 4)  # Power off.
                eventually(self._is_off)
        finally:
            self._launcher.kill()
            self._launcher.wait()
            eventually(lambda: "populated 0" in (self._cgroup / "cgroup.events").read_text())
            for group, _, _ in os.walk(self._cgroup, topdown=False):
                os.rmdir(group)

    def _is_off(self):
        # nsenter stops whenever its child does, and the guest can't end until it has reaped that.
        for process in self._started:
            process.send_signal(signal.SIGCONT)
        return self._launcher.poll() is not None

    def _find_init(self):
        assert self._launcher.poll() is None, self._log.read_text()
        members = self._cgroup / "payload/init.scope/cgroup.procs"
        return members.exists() and min(map(int, members.read_text().split()), default=None)

    def start(self, command, user="root"):
        """Start a shell command, with the groups that the user would have on logging in now."""
        words = ["nsenter", f"--target={self._init}", "--all", "--root", "--wd"]
        words += ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(
            [*words, "sh", "-ec", command], env=_ENVIRONMENT, text=True, **pipes
        )
        self._started = [*(each for each in self._started if each.returncode is None), process]
        return process

    def run(self, command, user="root", *, stdin="", check=True):
        """Run a shell command, which must succeed unless `check` is false."""
        process = self.start(command, user)
        stdout, stderr = process.communicate(stdin)
        assert not (check and process.returncode), f"{command}: {stdout}{stderr}"
        return subprocess.CompletedProcess(command, process.returncode, stdout.strip(), stderr)

    def write(self, path, text):
        self.run(f"mkdir -p {Path(path).parent}; cat >{path}", stdin=text)

    def copy_files(self, folder):
        """Copy its root file system to a new folder on the host."""
        source = f"/proc/{self._init}/root/."
        subprocess.run(["cp", "--archive", "--one-file-system", source, folder], check=True)

    def apt(self, words):
        return self.run(f"apt-get --yes {words}")

    def use_repositories(self, *names):
        lines = (f"deb [trusted=yes] file:/srv/{name} ./\n" for name in names)
        self.write("/etc/apt/sources.list", "".join(lines))
        self.apt("update")

    def show(self, unit, name):
        """One of a unit's properties."""
        return self.run(f"systemctl show --value --property={name} {unit}").stdout

    def journal(self, matches=""):
        """This boot's entries, each a dict of all its fields."""
        lines = self.run(f"journalctl --sync; journalctl --boot --all --output=json {matches}")
        return [json.loads(line) for line in lines.stdout.splitlines()]

    def in_network(self, make):
        """Call `make` so that the sockets it opens are on the guest's loopback."""

        def enter():
            with open(f"/proc/{self._init}/ns/net") as namespace:
                if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), _CLONE_NEWNET):
                    raise OSError(ctypes.get_errno(), "setns")
            return make()

        with ThreadPoolExecutor(1) as thread:  # setns moves only the thread that calls it.
            return thread.submit(enter).result()


def _own_cgroup():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    points = [point for _, point, kind, *_ in mounts if kind == "cgroup2"]
    assert points, "Guests need a mounted cgroup2 file system."
    return points[0] + Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip()
