"""What the kernel says of a process and all that descend from it."""

import contextlib
import os
import re
from pathlib import Path


def family(pid):
    children = []
    with contextlib.suppress(OSError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            children += map(int, listing.read_text().split())
    return [pid, *(each for child in children for each in family(child))]


def _read(pid, name):
    """Nothing, once the process has ended."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def _mebibytes(pid, name, key):
    found = re.search(rf"^{key}:\s+(\d+) kB", _read(pid, name), re.MULTILINE)
    return int(found[1]) / 1024 if found else 0


def pss_by_program(pid):
    """In MiB. What a service has started counts as the service's."""
    shares, name = {}, "other"
    for each in family(pid):
        if found := re.search(r"\0zino_(\w+)\0", _read(each, "cmdline")):
            name = found[1]
        shares[name] = shares.get(name, 0) + _mebibytes(each, "smaps_rollup", "Pss")
    return shares


def pss(pid):
    return sum(pss_by_program(pid).values())


def private(pid):
    """MiB of heap, which unlike PSS doesn't depend on what else is running."""
    return sum(_mebibytes(each, "status", "RssAnon") for each in family(pid))


def descriptors(pid):
    count = 0
    for each in family(pid):
        with contextlib.suppress(FileNotFoundError):
            count += len(os.listdir(f"/proc/{each}/fd"))
    return count


def cpu_seconds(pid):
    ticks = (_read(each, "stat").rpartition(") ")[2].split()[11:15] for each in family(pid))
    return sum(int(count) for each in ticks for count in each) / os.sysconf("SC_CLK_TCK")


def watch_growth(pid):
    """A function that gives the MiB by which each process has peaked above its size now, summed."""
    before = {}
    for each in family(pid):
        with contextlib.suppress(OSError):
            Path(f"/proc/{each}/clear_refs").write_text("5")
            before[each] = _mebibytes(each, "status", "VmRSS")
    return lambda: sum(max(0, _mebibytes(p, "status", "VmHWM") - was) for p, was in before.items())
