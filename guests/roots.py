"""What guests are made from. It is slow to fetch, so it is kept between runs."""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from . import GuestError

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "zino" / "guests"

# Nothing that ZINO needs belongs here, or a missing dependency would go unseen.
BASE = ["dbus", "systemd", "systemd-container", "systemd-sysv"]


def root(release: str) -> Path:
    """A minimal Debian. Guests only read it."""

    def build(folder: Path) -> None:
        options = ["--variant=apt", "--mode=root", f"--include={','.join(BASE)}"]
        _run("mmdebstrap", *options, release, folder, *_sources(release))

    return cached(release, BASE, build)


def archive(release: str, needs: list[str]) -> Path:
    """A flat apt repository with what that root lacks to satisfy these dependencies."""

    def build(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            apt = _apt_for(release, Path(scratch), root(release))
            _run(*apt, "update", "--error-on=any")
            _run(*apt, "satisfy", "--yes", "--download-only", "--no-install-recommends", *needs)
            for deb in Path(scratch, "cache/archives").glob("*.deb"):
                shutil.move(deb, folder / deb.name.replace("%", "_"))  # apt would unquote it.
        (folder / "Packages").write_text(_run("apt-ftparchive", "packages", ".", cwd=folder))

    return cached(f"{release}-archive", [*BASE, *needs], build)


def unpacked(release: str, package: str) -> Path:
    """The files of one package, which may be of another release than the host's."""

    def build(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            apt = _apt_for(release, Path(scratch), Path("/"))
            _run(*apt, "update", "--error-on=any")
            _run(*apt, "download", package, cwd=Path(scratch))
            _run("dpkg-deb", "--extract", *Path(scratch).glob("*.deb"), folder)

    return cached(f"{release}-{package}", package, build)


def needs_of(repository: Path) -> list[str]:
    """What the packages in a repository depend on, besides each other."""
    index = (repository / "Packages").read_text()
    own = set(re.findall(r"^Package: (.+)", index, re.MULTILINE))
    fields = re.findall(r"^(?:Pre-Depends|Depends|Recommends): (.+)", index, re.MULTILINE)
    needs = {need.strip() for field in fields for need in field.split(",")}
    return sorted(need for need in needs if need.split()[0] not in own)


def _sources(release: str) -> list[str]:
    """The host's own Debian mirrors, for another release."""
    query = ["apt-get", "indextargets", "--format", "$(LABEL)=$(REPO_URI)"]
    if not (found := _run(*query)):  # A new machine has no lists yet.
        subprocess.run(["apt-get", "update", "-qq"])
        found = _run(*query)
    mirrors = dict(line.partition("=")[::2] for line in found.splitlines())
    suites = {"Debian": release, "Debian-Security": f"{release}-security"}
    if not suites.keys() <= mirrors.keys():
        raise GuestError(
            "apt knows no Debian mirror, or no security mirror. "
            "Run apt-get update on a Debian host."
        )
    return [f"deb {mirrors[label]} {suite} main" for label, suite in suites.items()]


def _apt_for(release: str, scratch: Path, system: Path) -> list[str]:
    """The host's apt-get with its network settings, but the keys and packages of `system`."""
    for name in ("lists/partial", "cache/archives/partial", "none"):
        (scratch / name).mkdir(parents=True)
    (scratch / "sources.list").write_text("\n".join(_sources(release)) + "\n")
    options = {
        "APT::Sandbox::User": "root",
        "Dir::Cache": scratch / "cache",
        "Dir::Etc::PreferencesParts": scratch / "none",
        "Dir::Etc::SourceList": scratch / "sources.list",
        "Dir::Etc::SourceParts": scratch / "none",
        "Dir::Etc::TrustedParts": system / "etc/apt/trusted.gpg.d",
        "Dir::State": scratch,
        "Dir::State::status": system / "var/lib/dpkg/status",
    }
    return ["apt-get", *(f"--option={name}={value}" for name, value in options.items())]


def cached(name: str, key: object, build: Callable[[Path], None]) -> Path:
    """A folder that `build` fills, once for each key."""
    folder = CACHE / f"{name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:12]}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = Path(tempfile.mkdtemp(prefix="partial-", dir=CACHE))
            partial.chmod(0o755)
            try:
                build(partial)
            except BaseException:
                # An interrupted mmdebstrap may have left /dev mounted in there.
                subprocess.run(["rm", "-rf", "--one-file-system", partial])
                raise
            partial.rename(folder)
    return folder


def _run(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise GuestError(f"{command}:\n{done.stdout}{done.stderr}")
    return done.stdout
