"""Debian's packages: what apt would do, doing it, and putting the old ones back."""

import contextlib
import errno
import fcntl
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from zino_common.errors import ZinoError

from . import paths, programs
from .plan import Step
from .record import PackageChange

Run = Callable[[list[str]], None]
"""Shows the output as it comes, and raises if the program fails."""

_LOCK_SECONDS = 300
# Without the pattern option, apt takes a name that it doesn't know for a regular expression.
_APT = ["apt-get", "--yes", "--quiet", "--no-auto-remove", "-oAPT::Cmd::Pattern-Only=true"]
_APT += ["-oDpkg::Use-Pty=0", f"-oDPkg::Lock::Timeout={_LOCK_SECONDS}"]
_KEEP_CONFIGURATION = ["--force-confdef", "--force-confold"]
_CACHE = Path("/var/cache/apt/archives")
_INFO = Path("/var/lib/dpkg/info")
_DATA = ("/etc", "/srv", "/var", "/var/lib", "/var/log", "/var/spool", "/var/www")
_SHARED = re.compile(r"/etc/(passwd|group|shells|hosts|fstab)\Z")
"""Scripts name these, and no purge deletes them."""
_SIMULATED = re.compile(r"(?m)^(Inst|Conf|Remv|Purg) (\S+) ?(?:\[([^\]\s]+)\] ?)?(?:\((\S+))?")
_DAMAGED = re.compile(r"(?m)^(?:missing +(?:c )?|..5\S* {2,})(/(?!usr/share/)[^()\n]*)$")
_DERIVED = re.compile(r"/etc/(ld\.so\.cache|\.pwd\.lock|[^/]*-)\Z")
_ABSENT = ("not-installed", "config-files")


@dataclass(frozen=True)
class Effect:
    """On one package."""

    name: str
    old: str | None
    new: str | None
    only_configures: bool = False

    def __str__(self) -> str:
        if self.only_configures:
            return f"finish setting up {self.name} {self.new}"
        if self.old and self.new and self.old != self.new:
            return f"change {self.name} from {self.old} to {self.new}"
        verb = "remove" if not self.new else "reinstall" if self.old else "install"
        return f"{verb} {self.name} {self.new or self.old}"


@dataclass
class _Installed:
    version: str
    status: str
    held: bool


def damaged_files(step: Step) -> list[str]:
    """Those of its packages that are missing or altered. Altered configuration is no damage."""
    there = [name for name in step.packages if step.do == "install" and _version(name)]
    return _DAMAGED.findall(programs.run("dpkg", "--verify", *there, check=False)) if there else []


def simulate(steps: list[Step], *, reinstall: bool = False) -> list[Effect]:
    """What these steps would come to together."""
    try:
        said = programs.run(*_APT, "--simulate", *_order(steps, reinstall))
    except ZinoError as error:
        lines = (s for s in error.message.splitlines() if re.match(r"E: | \S+ : |Package ", s))
        raise ZinoError("failed", "apt says:\n" + ("\n".join(lines) or error.message)) from None
    effects: dict[str, Effect] = {}
    for verb, name, old, new in _SIMULATED.findall(said):
        if verb != "Conf" or name not in effects:
            effects[name] = Effect(name, old or None, new or None, verb == "Conf")
    return list(effects.values())


def before(effects: list[Effect]) -> list[PackageChange]:
    installed, automatic = _installed(), set(programs.run("apt-mark", "showauto").split())
    changes = []
    for effect in effects:
        was = installed.get(effect.name)
        changes.append(change := PackageChange(effect.name, effect.old, effect.new))
        if effect.only_configures:
            change.old, change.unfinished = effect.new, True
        change.had_configuration = bool(was and was.status == "config-files")
        change.held, change.automatic = bool(was and was.held), effect.name in automatic
    return changes


def unmarked_by(step: Step, changes: list[PackageChange]) -> list[PackageChange]:
    """Asking for a package that came as a dependency only marks it as wanted."""
    names = {name.partition("=")[0] for name in step.packages} - {each.name for each in changes}
    marked = programs.run("apt-mark", "showauto", *names).split() if names else []
    return [PackageChange(name, now := _version(name), now, automatic=True) for name in marked]


def can_be_kept(name: str, version: str) -> bool:
    offered = programs.run("apt-cache", "madison", name, check=False)
    is_offered = re.search(rf"\| +{re.escape(version)} \|.* Packages$", offered, re.MULTILINE)
    return bool(_cached(name, version) or is_offered or _can_be_repacked(name))


def keep(change: PackageChange, saved: Path) -> None:
    """The old version's .deb: from apt's cache, from its mirror, or rebuilt from its files."""
    name, version = change.name, change.old
    if version is None or version == change.new:
        return
    with tempfile.TemporaryDirectory(dir=saved) as scratch:
        if cached := _cached(name, version):
            shutil.copy(cached, scratch)
        else:
            as_root = "-oAPT::Sandbox::User=root"  # The folder is closed to apt's own account.
            programs.run(
                "apt-get", as_root, "download", f"{name}={version}", check=False, cwd=scratch
            )
        if not any(Path(scratch).glob("*.deb")) and _can_be_repacked(name):
            programs.run("dpkg-repack", "--tag=none", name, check=False, cwd=scratch)
        for deb in Path(scratch).glob("*.deb"):
            change.deb = deb.replace(saved / deb.name).name
            programs.run("sync", str(saved / deb.name), str(saved))


def units_of(names: list[str]) -> list[str]:
    listed = programs.run("dpkg-query", "--listfiles", *names, check=False) if names else ""
    return re.findall(r"(?m)/systemd/system/([^/\n]*[^/@\n]\.(?:service|socket|timer))$", listed)


def apply(step: Step, run: Run, *, reinstall: bool) -> None:
    forced = _KEEP_CONFIGURATION + ["--force-confmiss"] * reinstall
    run([*_APT, *(f"-oDpkg::Options::={each}" for each in forced), *_order([step], reinstall)])


def needed_by_others(changes: list[PackageChange]) -> list[str]:
    """The packages that have come to depend on those that these changes brought."""
    installed = _installed()
    new = [each.name for each in changes if each.old is None and _is_there(installed, each.name)]
    if not new:
        return []
    said = programs.run(*_APT, "--simulate", "remove", *new, check=False)
    removed = (name for verb, name, _, _ in _SIMULATED.findall(said) if verb == "Remv")
    return [name for name in removed if name not in {each.name for each in changes}]


def unowned() -> list[str]:
    """Files in /etc, and folders where packages keep their data, that belong to none."""
    owned = {line for file in _INFO.glob("*.list") for line in _text(file).splitlines()}
    found = [os.path.join(top, name) for top, _, names in os.walk("/etc") for name in names]
    found += [str(each) for top in _DATA for each in Path(top).glob("*") if each.is_dir()]
    return [path for path in found if path not in owned and not os.path.islink(path)]


def is_purged(change: PackageChange, older: list[str]) -> bool:
    """Not if it had left its settings here, or its purge could reach what was there before it."""
    if change.had_configuration:
        return False
    name = change.name.partition(":")[0]
    its = [*_INFO.glob(f"{name}.*"), *_INFO.glob(f"{name}:*")]
    text = "\n".join(_text(file) for file in its if file.suffix in (".list", ".postrm"))
    named = {each.rstrip("/.") for each in re.findall(r"/(?:etc|var|srv)/[\w./+@-]+", text)}
    named |= {str(folder) for each in named for folder in Path(each).parents}
    return named.isdisjoint(path for path in older if not _SHARED.match(path))


def _text(file: Path) -> str:
    return os.fsdecode(file.read_bytes())


def restore(changes: list[PackageChange], older: list[str], saved: Path, run: Run) -> Iterator[str]:
    """With dpkg, as apt refuses a machine that a crash or a failed script has left in between.

    Yields what stays. It may be run again.
    """
    _wait_for_the_lock()
    installed = _installed()
    lost = [each for each in changes if each.old not in (None, each.new) and not each.deb]
    new = [each for each in changes if each.old is None and each.name in installed]
    if any(each.new for each in lost):  # What couldn't go back may need what came with it.
        yield from (f"The package {each.name} stays installed." for each in new)
        new = []
    forced = ["--force-depends", "--force-remove-reinstreq"]
    purged = [each for each in new if is_purged(each, older)]
    removed = [each for each in new if each not in purged]
    if new:
        run(["dpkg", *forced, "--remove", *(each.name for each in new)])
    if purged:
        run(["dpkg", *forced, "--purge", *(each.name for each in purged)])
    for each in (each for each in removed if not each.had_configuration):
        yield f"{each.name} is removed, but its settings and data stay, as some were there before."
    wrong = [each for each in changes if each.deb and not _is_sound(installed, each)]
    if wrong:
        debs = [str(saved / str(each.deb)) for each in wrong]
        run(["dpkg", *_KEEP_CONFIGURATION, "--install", *debs])
    programs.run("dpkg", "--triggers-only", "--pending", check=False)
    if automatic := [each.name for each in changes if each.automatic and each not in lost]:
        programs.run("apt-mark", "auto", *automatic)
    if held := [each.name for each in changes if each.held]:
        programs.run("apt-mark", "hold", *held, check=False)
    yield from (f"The package {each.name} stays set up." for each in changes if each.unfinished)
    for each in (each for each in lost if not _is_sound(installed, each)):
        now = f"at {each.new}" if each.new else "removed"
        yield f"The package {each.name} stays {now}, as version {each.old} could not be had."


def in_etc() -> dict[str, str]:
    """Fingerprints, which show what packages' scripts do there."""
    found = {}
    for folder, _, names in os.walk("/etc"):
        for path in (os.path.join(folder, name) for name in names):
            if not _DERIVED.match(path):
                with contextlib.suppress(OSError):
                    found[path] = paths.fingerprint(path)
    return found


def _order(steps: list[Step], reinstall: bool) -> list[str]:
    words = [name + "-" * (step.do == "uninstall") for step in steps for name in step.packages]
    options = ["--reinstall"] * reinstall + ["--allow-downgrades"] * any("=" in w for w in words)
    return [*options, "install", "--", *words]


def _installed() -> dict[str, _Installed]:
    """By the names that apt has for them, which leave out the machine's own architecture."""
    form = "${Package}:${Architecture} ${Version} ${db:Status-Status} ${db:Status-Want}\n"
    own = programs.run("dpkg", "--print-architecture").strip()
    rows = (line.split(" ") for line in programs.run("dpkg-query", "-Wf", form).splitlines())
    return {
        re.sub(f":(all|{own}|)$", "", name): _Installed(version, status, want == "hold")
        for name, version, status, want in rows
    }


def _is_there(installed: dict[str, _Installed], name: str) -> bool:
    return name in installed and installed[name].status not in _ABSENT


def _is_sound(installed: dict[str, _Installed], change: PackageChange) -> bool:
    now = installed.get(change.name)
    return bool(now and (now.version, now.status) == (change.old, "installed"))


def _version(name: str) -> str | None:
    form = "${db:Status-Status} ${Version}"
    said = programs.run("dpkg-query", "-Wf", form, "--", name, check=False)
    return said.removeprefix("installed ") if said.startswith("installed ") else None


def _cached(name: str, version: str) -> Path | None:
    package, _, architecture = name.partition(":")
    kinds = [architecture or programs.run("dpkg", "--print-architecture").strip(), "all"]
    found = (_CACHE / f"{package}_{version.replace(':', '%3a')}_{kind}.deb" for kind in kinds)
    return next(filter(Path.exists, found), None)


def _can_be_repacked(name: str) -> bool:
    """dpkg would take altered configuration for the package's own, and later overwrite it."""
    if not shutil.which("dpkg-repack"):
        return False
    return not re.search(r"(?m)^..5\S* c /", programs.run("dpkg", "--verify", name, check=False))


def _wait_for_the_lock() -> None:
    """After a boot, unattended upgrades may have it."""
    deadline = time.monotonic() + _LOCK_SECONDS
    for name in ("lock-frontend", "lock"):
        with open(f"/var/lib/dpkg/{name}", "ab") as lock:
            while time.monotonic() < deadline:
                try:
                    fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except OSError as error:
                    if error.errno not in (errno.EACCES, errno.EAGAIN):
                        raise
                    time.sleep(0.2)
