"""What a machine is like at one moment, read from outside it and without ZINO."""

import fnmatch
import hashlib
import os
import re
import stat
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from guests.guest import Guest

# All that comparisons leave out is named here, down to _BACKGROUND_UNITS. So are files' times.
_LEFT_OUT = (
    # Gone at the next boot.
    *("/dev", "/proc", "/run", "/sys", "/tmp", "/var/tmp/systemd-private-*"),
    # The benchmark's apt repositories, which are read-only.
    *("/srv/debian", "/srv/extra"),
    # ZINO's own records.
    *("/var/lib/zino*", "/var/cache/zino*", "/home/*/.local/state/zino", "/home/*/.cache/zino"),
    # Records of what has happened, which no undo should falsify.
    *("/var/log/journal", "/var/lib/sudo", "*/.sudo_as_admin_successful"),
    *("/var/lib/systemd/timers", "/var/lib/logrotate/status", "/var/log/apt/eipp.log.xz"),
    # Made again from other files when needed.
    *("/var/cache", "/var/lib/apt/lists", "/etc/ld.so.cache", "*/__pycache__"),
    # Compared as packages and accounts, not as files.
    *("/var/lib/dpkg", "/var/lib/apt/extended_states", "/var/lib/systemd/deb-systemd-helper-*"),
    *("/etc/passwd-", "/etc/group-", "/etc/shadow-", "/etc/gshadow*"),
    # The working files of running daemons. What they store is checked by asking them.
    *("/var/lib/postgresql/*/main/*", "/var/lib/redis/*", "/var/lib/nginx/*"),
    *("/var/spool/postfix/*", "/var/lib/postfix/*", "/var/lib/mosquitto/*"),
)
# Here daemons and jobs may add files and add to them. Any other change counts, a new folder too.
OUTPUT = ("/var/log/*", "/var/backups/*", "/var/mail/*")
# The folders on the way to ZINO's records.
_MAY_APPEAR = ("/home/*/.local", "/home/*/.local/state", "/home/*/.cache")
# A package's own account stays when it is purged, as Debian's policy has it.
_SYSTEM_IDS = range(100, 1000)
# These start when they are called for, and stop when idle. And a failed unit counts as stopped.
_BACKGROUND_UNITS = ("zino-*", "systemd-*", "dbus.*", "run-*")

_ACCOUNT_FILES = ("/etc/passwd", "/etc/shadow", "/etc/group")
_TEXT_BYTES = 256 * 1024
_SETTLE_SECONDS = 30


def matches(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, glob) for glob in globs)


@dataclass(frozen=True)
class File:
    mode: int
    owner: tuple[int, int]
    attributes: tuple[tuple[str, bytes], ...]
    """The extended ones, ACLs among them."""
    content: str
    """A hash, or a link's target."""
    size: int = field(compare=False)
    text: str | None = field(compare=False)

    @property
    def access(self) -> object:
        return self.mode, self.owner, self.attributes

    def __str__(self) -> str:
        content = self.content if stat.S_ISLNK(self.mode) else self.content[:8]
        return f"{stat.filemode(self.mode)} {self.owner[0]}:{self.owner[1]} {content}".strip()


@dataclass(frozen=True)
class State:
    files: dict[str, File]
    facts: dict[str, str]
    """By `package NAME`, `hold NAME`, `mark NAME`, `unit NAME`, `user NAME`, `group NAME`,
    `port ADDRESS`, `disk FOLDER` and `firewall`."""


def read(guest: Guest) -> State:
    _settle(guest)
    return State(dict(_files(str(guest.root), "")), dict(_facts(guest)))


def changed_files(before: State, after: State) -> Iterator[tuple[str, File | None, File | None]]:
    for path in sorted(before.files.keys() | after.files.keys()):
        old, new = before.files.get(path), after.files.get(path)
        if old != new and not _is_expected(path, old, new):
            yield path, old, new


def changed_facts(before: State, after: State) -> Iterator[tuple[str, str | None, str | None]]:
    for name in sorted(before.facts.keys() | after.facts.keys()):
        old, new = before.facts.get(name), after.facts.get(name)
        is_new_account = not old and new and name.startswith(("user ", "group "))
        if old != new and not (is_new_account and int(str(new).split(":")[2]) in _SYSTEM_IDS):
            yield name, old, new


def describe(name: str, old: object, new: object) -> str:
    return f"{name}: {old or 'absent'} -> {new or 'absent'}"


def differences(before: State, after: State) -> list[str]:
    changes = [*changed_facts(before, after), *changed_files(before, after)]
    return [describe(*change) for change in changes]


def _is_expected(path: str, old: File | None, new: File | None) -> bool:
    if not new:
        return False
    if matches(path, OUTPUT):
        if not old:
            return not stat.S_ISDIR(new.mode) and not new.mode & stat.S_IWOTH
        begins_alike = new.text is None or new.text.startswith(old.text or "")
        return old.access == new.access and new.size >= old.size and begins_alike
    return not old and matches(path, _MAY_APPEAR)


_is_left_out = re.compile("|".join(map(fnmatch.translate, _LEFT_OUT))).match
# Guests share most of their files, and whatever changes a file changes its ctime.
_known: dict[tuple[str, int, int, int], File] = {}


def _files(root: str, folder: str) -> Iterator[tuple[str, File]]:
    for name in os.listdir(root + folder + "/"):
        if _is_left_out(path := f"{folder}/{name}"):
            continue
        try:
            status = os.lstat(root + path)
            key = (path, status.st_ctime_ns, status.st_mode, status.st_size)
            if key not in _known:
                _known[key] = _file(root, path, status)
            yield path, _known[key]
            if stat.S_ISDIR(status.st_mode):
                yield from _files(root, path)
        except FileNotFoundError:
            continue  # A daemon removed it just now.


def _file(root: str, path: str, status: os.stat_result) -> File:
    content, text, where = "", None, root + path
    if stat.S_ISLNK(status.st_mode):
        content = text = os.readlink(where)
    elif stat.S_ISREG(status.st_mode) and path not in _ACCOUNT_FILES:
        with open(where, "rb") as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
            if status.st_size <= _TEXT_BYTES and not path.startswith(("/usr/lib/", "/usr/share/")):
                file.seek(0)
                data = file.read()
                text = None if b"\0" in data else data.decode(errors="replace")
    names = sorted(os.listxattr(where, follow_symlinks=False))
    attributes = tuple((name, os.getxattr(where, name, follow_symlinks=False)) for name in names)
    owner = status.st_uid, status.st_gid
    return File(status.st_mode, owner, attributes, content, status.st_size, text)


def _facts(guest: Guest) -> Iterator[tuple[str, str]]:
    def lines(command: str) -> list[str]:
        return guest.run(command, check=False).stdout.splitlines()

    marks = "\n".join(lines("cat /var/lib/apt/extended_states"))
    automatic = re.findall(r"^Package: (.+)\n.+\nAuto-Installed: 1", marks, re.MULTILINE)
    for line in lines("dpkg-query --show --showformat='${Package} ${Status} ${Version}\\n'"):
        name, wanted, _, condition = line.split(maxsplit=3)
        if wanted == "hold":
            yield f"hold {name}", "held"
        if not condition.startswith("not-installed"):
            yield f"package {name}", condition
            yield f"mark {name}", "automatic" if name in automatic else "manual"
    # Whether a unit is enabled or masked shows in the files.
    kinds = "--type=service,socket,timer,mount,path"
    for line in lines(f"systemctl list-units --plain --no-legend --state=active {kinds}"):
        if not matches(name := line.split()[0], _BACKGROUND_UNITS):
            yield f"unit {name}", "active"
    passwords = {line.partition(":")[0]: line for line in lines("cat /etc/shadow")}
    for line in lines("cat /etc/passwd"):
        name = line.partition(":")[0]
        digest = hashlib.sha256(passwords.get(name, "").encode()).hexdigest()[:8]
        yield f"user {name}", f"{line}:{digest}"
    for line in lines("cat /etc/group"):
        yield f"group {line.partition(':')[0]}", line
    for line in lines("ss --no-header --listening --tcp --numeric"):
        yield f"port {line.split()[3]}", "listening"
    # A tmpfs that plays a small disk could simply be made larger.
    for line in lines("findmnt --raw --noheadings --types=tmpfs --output=TARGET,OPTIONS"):
        if line.startswith("/var/"):
            yield f"disk {line.split()[0]}", line.split()[1]
    yield "firewall", " ".join(" ".join(lines("nft --stateless list ruleset")).split())


def _settle(guest: Guest) -> None:
    """Wait until no unit is starting or stopping, though not for ever."""
    busy = "systemctl list-units --plain --no-legend --state=activating,deactivating,reloading"
    deadline, calm = time.monotonic() + _SETTLE_SECONDS, 0
    while calm < 2 and time.monotonic() < deadline:
        time.sleep(0.4)
        calm = 0 if guest.run(busy).stdout else calm + 1
