"""What the kernel says of a process and all that descend from it."""

import contextlib
import ctypes
import os
import re
import resource
import time
from collections import Counter
from pathlib import Path

_PR_SET_CHILD_SUBREAPER = 36


def _children(pid):
    found = []
    with contextlib.suppress(OSError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            found += map(int, listing.read_text().split())
    return found


def family(pid):
    return [pid, *(each for child in _children(pid) for each in family(child))]


def _read(pid, name):
    """Nothing, once the process has ended."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def _mebibytes(pid, name, key):
    found = re.search(rf"^{key}:\s+(\d+) kB", _read(pid, name), re.MULTILINE)
    return int(found[1]) / 1024 if found else 0


def _by_program(pid, measure, name="server"):
    """What a service has started counts as the service's."""
    if found := re.search(r"\0zino_(\w+)\0", _read(pid, "cmdline")):
        name = found[1]
    shares = Counter({name: measure(pid)})
    for child in _children(pid):
        shares.update(_by_program(child, measure, name))
    return shares


def pss_by_program(pid):
    """In MiB."""
    return _by_program(pid, lambda each: _mebibytes(each, "smaps_rollup", "Pss"))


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


def adopt_orphans():
    """Or the time of a process that outlives its parent, as a sandbox's first does, is lost."""
    if ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError("can't become a subreaper")


def _cpu(pid):
    """The seconds of a process, by its own clock, and of the children that it has waited for."""
    ticks = _read(pid, "stat").rpartition(") ")[2].split()[13:15]
    try:
        own = time.clock_gettime(~pid << 3 | 2)  # As clock_getcpuclockid(3) names it.
    except OSError:
        return 0
    return own + sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def cpu_by_program(pid):
    """In seconds. `other` has the commands that were run from here, and orphans that have ended."""
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    shares = _by_program(pid, _cpu)
    shares["other"] = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return shares


def own_cpu(model_pid):
    """The seconds that the measuring itself has taken."""
    return time.process_time() + _cpu(model_pid)


def watch_growth(pid):
    """A function that gives the MiB by which each process has peaked above its size now, summed."""
    before = {}
    for each in family(pid):
        with contextlib.suppress(OSError):
            Path(f"/proc/{each}/clear_refs").write_text("5")
            before[each] = _mebibytes(each, "status", "VmRSS")
    return lambda: sum(max(0, _mebibytes(p, "status", "VmHWM") - was) for p, was in before.items())
