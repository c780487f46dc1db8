"""How much of a disk is left, and how much of that ZINO may spend on what it can do without."""

import shutil
from pathlib import Path

MIB = 1024 * 1024


def spare(path: Path) -> int:
    """Bytes on its disk for copies, such as snapshots. The last twentieth is never among them."""
    disk = shutil.disk_usage(path)
    return max(disk.free - min(max(disk.total // 20, 8 * MIB), 1024 * MIB), 0)
