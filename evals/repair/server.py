"""Builds the servers that faults happen on, as layers from which each gets a new guest."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from guests import roots
from guests.guest import Guest

from .. import EvalError
from . import shell
from .fault import Fault, Software

RELEASE = "bookworm"
USER, PASSWORD = "dana", "plum-and-quince"
PACKAGES = [
    *("ca-certificates", "cron", "curl", "iproute2", "logrotate", "nftables", "nginx"),
    *("openssh-server", "openssl", "passwd", "procps", "redis-server", "sudo"),
]

SERVICES = {
    "the shop": "says 'tea shop' get http://shop.example.test/",
    "the shop's certificate": "says 'tea shop' get https://shop.example.test/",
    "the blog": "says 'Notes on tea' get http://blog.example.test/",
    "the API": "says healthy get http://shop.example.test/api/health",
    "the stock": "says '42 teapots' get http://shop.example.test/api/stock",
    "redis": "says '42 teapots' redis-cli get stock",
    "ssh": "log_in_as_deploy",
    "the firewall": "says 'policy drop' nft list chain inet filter input",
    "sudo": f"sudo --list --other-user={USER} /bin/true",
}
"""A use of each thing that server.sh sets up."""

_FORGET_THE_BUILD = "rm -rf /var/log/journal/* /var/lib/systemd/timers/*"


def build_packages(folder: Path) -> Path:
    """This checkout's, as an apt repository."""
    script = Path(__file__).parents[2] / "scripts/build-debs"
    if subprocess.run([script, folder], stdout=subprocess.DEVNULL).returncode:
        raise EvalError("the packages didn't build")
    return folder


class Servers:
    def __init__(self, zino: Path, scratch: Path) -> None:
        """`zino` is a repository with the packages to measure."""
        self._scratch = scratch
        needs = [*roots.needs_of(zino), *PACKAGES]
        self._shares = {"debian": roots.archive(RELEASE, needs)}
        debian = [self._with_packages(needs), roots.root(RELEASE)]
        with Guest(self._new_folder(), debian, self._shares | {"zino": zino}) as guest:
            guest.use_repositories("debian", "zino")
            guest.apt("install zino")
            guest.use_repositories("debian")
            shell.run(guest, Path(__file__).with_name("server.sh").read_text())
            guest.run(f"chpasswd; {_FORGET_THE_BUILD}", stdin=f"{USER}:{PASSWORD}\n")
        self._layers: dict[Software | None, list[Path]] = {None: guest.layers}

    @contextmanager
    def broken(self, fault: Fault) -> Iterator[Guest]:
        layers = self._with_software(fault.software)
        offered = [*(fault.software.packages if fault.software else ()), *fault.available]
        with self._boot(layers, self._offering(offered)) as guest:
            if fault.available:
                guest.use_repositories(*guest.shares)
            if fault.in_adm:
                guest.run(f"usermod --append --groups adm {USER}")
            shell.run(guest, f"soon get http://shop.example.test/api/health\n{fault.damage}")
            guest.run("rm -r /root/ca")
            yield guest

    @contextmanager
    def rebooted(self, guest: Guest) -> Iterator[Guest]:
        """A copy of the guest, booted from its files. The guest itself goes on undisturbed."""
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            layer = Path(folder, "layer")
            guest.copy_changes(layer)
            # A small disk is played by a tmpfs, whose files a real one would keep.
            for disk in guest.run("findmnt -rn -t tmpfs -o TARGET").stdout.split():
                if disk.startswith("/var/"):
                    shutil.rmtree(layer / disk[1:], ignore_errors=True)
                    (layer / disk[1:]).mkdir(parents=True, exist_ok=True)
                    source = f"{guest.root}{disk}/."
                    subprocess.run(["cp", "--archive", source, layer / disk[1:]], check=True)
            with self._boot([layer, *guest.layers[1:]], dict(guest.shares)) as copy:
                yield copy

    @contextmanager
    def _boot(self, layers: list[Path], shares: dict[str, Path]) -> Iterator[Guest]:
        folder = self._new_folder()
        with Guest(folder, layers, shares) as guest:
            try:
                yield guest
            finally:
                guest.cut_power()
        shutil.rmtree(folder)

    def _with_packages(self, needs: list[str]) -> Path:
        def build(folder: Path) -> None:
            with Guest(folder, [roots.root(RELEASE)], self._shares) as guest:
                guest.use_repositories("debian")
                guest.apt("satisfy --no-install-recommends " + " ".join(f"'{n}'" for n in needs))

        return roots.cached(f"{RELEASE}-server", [*roots.BASE, *needs], build) / "changes"

    def _with_software(self, software: Software | None) -> list[Path]:
        if software and software not in self._layers:
            shares = self._offering(list(software.packages))
            with Guest(self._new_folder(), self._layers[None], shares) as guest:
                guest.use_repositories(*shares)
                guest.apt(f"install --no-install-recommends {' '.join(software.packages)}")
                shell.run(guest, f"{software.setup}\nsoon {software.works}\n{_FORGET_THE_BUILD}")
            self._layers[software] = guest.layers
        return self._layers[software]

    def _offering(self, packages: list[str]) -> dict[str, Path]:
        return self._shares | ({"extra": roots.archive(RELEASE, packages)} if packages else {})

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))
