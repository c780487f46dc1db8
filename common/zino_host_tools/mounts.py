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

    def plain(field: str) -> str:
        return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), field)

    lines = os.fsdecode(Path(f"/proc/{process}/mounts").read_bytes()).rstrip("\n").split("\n")
    found = (Mount(*map(plain, line.split(" ")[:4])) for line in lines)
    return list({mount.path: mount for mount in found}.values())


def under(path: str, *folders: str) -> bool:
    return any(f"{path}/".startswith(f"{folder.rstrip('/')}/") for folder in folders)
