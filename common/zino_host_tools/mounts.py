"""The table of mounts."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

_LOCAL = r"ext[234]|xfs|btrfs|zfs|f2fs|bcachefs|jfs|vfat|exfat|ntfs3?|fuseblk|overlay|tmpfs"
_REMOTE = r"nfs4?|cifs|smb3|ceph|9p|afs|lustre|autofs|fuse(?:\..*)?"
_KERNELS = (
    r"proc|sysfs|cgroup2?|devpts|mqueue|bpf|pstore|nsfs|binfmt_misc|fusectl"
    r"|(debug|trace|security|config|hugetlb|efivar)fs"
)


@dataclass
class Mount:
    source: str
    path: str
    kind: str
    options: str

    @property
    def is_local(self) -> bool:
        """Asking any other kind for its size could hang, or would mean nothing."""
        return self.path == "/" or bool(re.fullmatch(_LOCAL, self.kind))

    @property
    def is_remote(self) -> bool:
        """Entering it could hang, or mount something."""
        return bool(re.fullmatch(_REMOTE, self.kind))

    @property
    def is_kernels(self) -> bool:
        return bool(re.fullmatch(_KERNELS, self.kind))

    @property
    def read_only(self) -> bool:
        return "ro" in self.options.split(",")


def table(process: int | str = "self") -> list[Mount]:
    """As that process sees them. Of several on one path, the uppermost."""
    found = parsed(os.fsdecode(Path(f"/proc/{process}/mounts").read_bytes()))
    return list({mount.path: mount for mount in found}.values())


def parsed(text: str) -> list[Mount]:
    """In the format of fstab(5)."""
    rows = (re.findall(r"[^ \t\r]+", line) for line in text.removeprefix("\ufeff").split("\n"))
    return [
        Mount(*map(_plain, [*row, "defaults"][:4]))
        for row in rows
        if len(row) >= 3 and not row[0].startswith("#")
    ]


def frozen() -> set[str]:
    """The mount points whose file system itself is read-only, and not just this view of it."""
    lines = os.fsdecode(Path("/proc/self/mountinfo").read_bytes()).rstrip("\n").split("\n")
    options = {_plain(row[4]): row[-1].split(",") for row in (line.split(" ") for line in lines)}
    return {path for path, each in options.items() if "ro" in each or "emergency_ro" in each}


def _plain(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), field)


def under(path: str, *folders: str) -> bool:
    return any(f"{path}/".startswith(f"{folder.rstrip('/')}/") for folder in folders)
