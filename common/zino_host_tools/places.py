"""Where on the host the tools may read. It holds whatever the reader's rights are."""

import contextlib
import os
import pwd
import re
import stat
from collections.abc import Sequence
from functools import cached_property

from . import accounts, mounts
from .mounts import under

SETTINGS, LOGS = "/etc", "/var/log"
WIDER = ("/usr", "/lib", "/lib64", "/bin", "/sbin", "/boot", "/opt", "/srv", "/var", "/run")
_NOT_READ = ("/", "/tmp", "/dev", "/media", "/proc", "/sys", "/lost+found")
"""Any other folder at the top, such as /mnt or /data, is as /srv."""
_KERNEL = re.compile(
    r"/proc/(?:mdstat|meminfo|cpuinfo|loadavg|uptime|version|cmdline|swaps|partitions|diskstats"
    r"|filesystems|modules|interrupts|vmstat|stat|locks|(?:pressure|sys|drbd)(?:/.*)?)"
    r"|/proc/(?:(?:\d+|self)/)?(?:mounts|net/(?:dev|route|ipv6_route|arp|snmp|sockstat|bonding.*))"
    r"|/proc/(?:\d+|self)/(?:status|limits|cgroup)"
    r"|/sys/(?:block|class|devices|module|fs/cgroup|kernel/mm)(?:/.*)?"
)
_OWN_VIEW = re.compile(r"/proc/(?:\d+|self|mounts|net|sys)(?:/.*)?|/sys/fs/cgroup.*")
"""What zino-exc's unit alters."""

_HOME, _ZINO = "it is in a home folder", "it is ZINO's own state or secrets"
_HOMES = ("/home", "/root", "/run/user")
_NO_HOMES = ("/", "/bin", "/sbin", "/usr", "/usr/bin", "/usr/sbin", "/var", "/run", "/dev")
"""Given as a home, these mean that there is none."""
_ZINOS = re.compile(
    r"(?:/var/lib/(?:private/)?zino(?:-[\w-]+)?|/run/zino|/etc/zino/secrets)(?:/|$)"
)
_TYPED = re.compile(r".*/\.\w+_history$|.*/sudo-io(?:/|$)")
_CLOSED = {
    "it is other people's mail or spool": re.compile(
        r"/(?:var|srv)/(?:v?mail|spool)/(?!postfix/etc(?:/|$)|cron(?:/crontabs)?$)"
        r"|.*/Maildir(?:/|$)"
    ),
    "it looks like a copy of a home folder": re.compile(
        r"/(?!usr/|opt/|srv/|var/(?!backups/))[^/]+/(?:.*/)?(?:home|Users|root)/."
    ),
    "it holds people's temporary files": re.compile(r"/var/tmp(?:/|$)|/run/(?:media|shm|screen)/"),
    "it holds the memory, environment or sessions of processes": re.compile(
        r"(?:/var/lib/(?:systemd/coredump|php/sessions|sss|sudo)|/var/crash"
        r"|/run/(?:credentials|sudo|host|systemd/(?:ask-password|transient)))/"
    ),
    "it is inside a container's storage": re.compile(
        r"(?:/var/lib|/run)/(?:docker|containerd|containers|machines|lx[cd]|incus|kubelet|c?runc?)/"
    ),
}
_ELSEWHERE = "it reads nothing in /tmp, /dev or /media, and only harmless parts of /proc and /sys"


class Places:
    """For one call. Paths are absolute and normal."""

    def __init__(self, *, confined: bool, caller: int, listed: Sequence[str] = ()) -> None:
        """Root may have `listed` a folder in /tmp or /media for zino-host."""
        self._listed = [each for each in listed if under(os.path.dirname(each), "/tmp", "/media")]
        self._confined = confined
        self._caller = caller
        self._folders: dict[str, str | None] = {"/": None}

    def closed(self, path: str) -> str | None:
        """Why it may not be read or listed, if so."""
        if _ZINOS.match(path):
            return _ZINO
        if _TYPED.match(path):
            return "it holds what people typed"
        if under(path, *self._settings_and_logs):
            return None
        if under(path, "/proc", "/sys"):
            return self._closed_in_kernel(path)
        if why := self.private(path):
            return why
        is_wider = under(path, *self._wider) or "/".join(path.split("/")[:2]) not in _NOT_READ
        if not is_wider or under(path, *self._kernel_mounts):
            return _ELSEWHERE
        for why, pattern in _CLOSED.items():
            if pattern.match(path) and path not in self._own_spools:
                return why
        if self._confined and not _is_roots_and_public(path):
            return "only a turn that zino-cli attends reads there what is not root's and public"
        return None

    def private(self, path: str) -> str | None:
        """Why not even the names in it are shown, if it is or lies in a home or ZINO's state."""
        if path not in self._folders:
            why = self.private(os.path.dirname(path)) or self._private_itself(path)
            if len(self._folders) > 10_000:
                self._folders = {"/": None}
            self._folders[path] = why
        return self._folders[path]

    def personal(self, path: str) -> str | None:
        """Why it is secret, if another person has shut all others out, as in a home's backup."""
        while path != "/" and not under(path, *self._settings_and_logs):
            with contextlib.suppress(OSError):
                status = os.lstat(path)
                if not status.st_mode & 0o077 and status.st_uid not in (0, self._caller):
                    owner = accounts.find(status.st_uid)
                    if owner and accounts.is_person(owner):
                        return f"{owner.pw_name} keeps it private"
            path = os.path.dirname(path)
        return None

    def _private_itself(self, path: str) -> str | None:
        if _ZINOS.match(path):
            return _ZINO
        if under(path, *self._settings_and_logs):
            return None
        if path in self._homes:
            return _HOME
        # By identity and by owner too: for bind mounts, and accounts that can't be listed.
        with contextlib.suppress(OSError):
            status = os.lstat(path)
            if stat.S_ISDIR(status.st_mode):
                if (status.st_dev, status.st_ino) in self._identities:
                    return self._identities[status.st_dev, status.st_ino]
                if owner := status.st_uid and accounts.find(status.st_uid):
                    if owner.pw_name.startswith("zino-"):
                        return _ZINO
                    if _has_home(owner) and os.path.samestat(status, os.stat(owner.pw_dir)):
                        return _HOME
        return None

    def _closed_in_kernel(self, path: str) -> str | None:
        if not _KERNEL.fullmatch(path):
            return _ELSEWHERE
        if self._confined and _OWN_VIEW.fullmatch(path):
            return "only a turn that zino-cli attends sees the host's"
        with contextlib.suppress(OSError):
            if not os.lstat(path).st_mode & stat.S_IROTH:
                return "the kernel keeps it for root"
        return None

    @cached_property
    def _settings_and_logs(self) -> set[str]:
        """/var/log itself may be a link to another disk."""
        return _both_names(SETTINGS, LOGS)

    @cached_property
    def _wider(self) -> set[str]:
        return _both_names(*WIDER) | set(self._listed)

    @cached_property
    def _homes(self) -> set[str]:
        return _both_names(*_HOMES, *(each.pw_dir for each in pwd.getpwall() if _has_home(each)))

    @cached_property
    def _identities(self) -> dict[tuple[int, int], str]:
        found = {}
        for path, why in (("/home", _HOME), ("/root", _HOME), ("/var/lib/zino", _ZINO)):
            with contextlib.suppress(OSError):
                status = os.stat(path)
                found[status.st_dev, status.st_ino] = why
        return found

    @cached_property
    def _kernel_mounts(self) -> list[str]:
        """A chroot has a /proc of its own."""
        return [each.path for each in mounts.table() if each.is_kernels or each.kind == "devtmpfs"]

    @cached_property
    def _own_spools(self) -> set[str]:
        """The caller's mail and crontab, and root's crontab, which is the machine's."""
        name = accounts.user(self._caller)
        return {f"/var/mail/{name}", *(f"/var/spool/cron/crontabs/{n}" for n in (name, "root"))}


def _has_home(account: pwd.struct_passwd) -> bool:
    home = os.path.normpath(account.pw_dir)
    return accounts.is_person(account) and home.startswith("/") and home not in _NO_HOMES


def _both_names(*paths: str) -> set[str]:
    return {name(path) for path in paths for name in (os.path.normpath, os.path.realpath)}


def _is_roots_and_public(path: str) -> bool:
    while path != "/":
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            status = os.lstat(path)
            if status.st_uid or not status.st_mode & stat.S_IROTH:
                return False
        path = os.path.dirname(path)
    return True
