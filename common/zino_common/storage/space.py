"""How much of a disk is left, and how much of that ZINO may spend on what it can do without."""

import contextlib
import errno
import os
from pathlib import Path

from ..api.daemon import Check

MIB = 1024 * 1024

_FIX = 'free some space; `zino-cli "What is eating my disk?"` works on a full one too'


def spare(path: Path) -> int:
    """Bytes on its disk for copies, such as snapshots. The last twentieth is never among them."""
    disk = os.statvfs(path)
    kept = min(max(disk.f_blocks * disk.f_frsize // 20, 8 * MIB), 1024 * MIB)
    return max(disk.f_bavail * disk.f_frsize - kept, 0)


def is_full(path: Path) -> bool:
    try:
        return not _check(path).ok
    except OSError:
        return False


def is_no_space(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT)


def checks(state_dir: str) -> list[Check]:
    """One for each file system that holds a part of ZINO's state."""
    disks: dict[int, Check] = {}
    for path in (Path(state_dir, name) for name in ("daemon", "mem", "exc")):
        with contextlib.suppress(OSError):
            disks.setdefault(path.stat().st_dev, _check(path))
    return list(disks.values())


def _check(path: Path) -> Check:
    disk = os.statvfs(path)
    free, total = disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize
    inodes = disk.f_favail if disk.f_files else None  # btrfs doesn't count them.
    detail = f"{free // MIB:,} of {total // MIB:,} MiB are free on the disk of {path}"
    few_inodes = inodes is not None and inodes < min(disk.f_files // 10, 100_000)
    detail += f", and {inodes:,} inodes" if few_inodes else ""
    if free < MIB or inodes == 0:
        return Check("disk", False, f"it is full: {detail}", _FIX)
    if few_inodes or free < min(max(total // 10, 100 * MIB), 20 * 1024 * MIB):
        return Check.warn("disk", detail, _FIX)
    return Check("disk", True, detail)
