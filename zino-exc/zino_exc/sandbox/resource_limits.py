"""A call's limits on time, memory, processes and disk.

They hold for a whole sandbox, as rlimits can't: those are per process, and spare root.
"""

import asyncio
import contextlib
import glob
import math
import os
import re
import resource
import stat
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..workspace import nofollow, quota
from ..workspace.quota import MB
from ..workspace.scanning import ENTRY_BYTES

WATCH_SECONDS = 0.04

_UNLINKED_SECONDS = 0.5
_RESIDENT = re.compile(rb"^(?:RssAnon|RssShmem|VmSwap|VmPTE):\s*(\d+)", re.MULTILINE)
_PROPORTIONAL = re.compile(rb"^(?:Pss_Anon|Pss_Shmem|SwapPss):\s*(\d+)", re.MULTILINE)
_THREADS = re.compile(rb"^Threads:\s*(\d+)", re.MULTILINE)
_INODE_BYTES = 1024
_OPEN_FILES = 4096


@dataclass(frozen=True)
class Bounds:
    memory_mb: int = 2048
    processes: int = 256
    disk_mb: int = 4096
    """For each folder that it can write to."""

    def rlimits(self, *, may_write: bool) -> dict[int, int]:
        """Backstops. They lie above the monitor's limits, since only it can say which was met."""
        wanted = {
            resource.RLIMIT_CORE: 0,
            resource.RLIMIT_DATA: (2 * self.memory_mb + 1024) * MB,
            resource.RLIMIT_FSIZE: (self.disk_mb + 1) * MB if may_write else 0,
            resource.RLIMIT_NOFILE: _OPEN_FILES,
            resource.RLIMIT_NPROC: 2 * self.processes,
        }
        return {kind: _attainable(kind, most) for kind, most in wanted.items()}


class Deadline:
    """A time limit whose clock can be stopped."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._spent = 0.0
        self._since: float | None = None
        self._pauses = 0
        self._timeout: asyncio.Timeout | None = None

    @property
    def is_paused(self) -> bool:
        return bool(self._pauses)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Raises TimeoutError when the time is up."""
        async with asyncio.timeout(None) as self._timeout:
            self._reschedule()
            try:
                yield
            finally:
                self._timeout = None
                self._reschedule()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self._pauses += 1
        self._reschedule()
        try:
            yield
        finally:
            self._pauses -= 1
            self._reschedule()

    def _reschedule(self) -> None:
        now = asyncio.get_running_loop().time()
        if self._since is not None:
            self._spent += now - self._since
        self._since = now if self._timeout and not self._pauses else None
        if self._timeout and not self._timeout.expired():
            self._timeout.reschedule(None if self._pauses else now + self.seconds - self._spent)


class Disk:
    """A folder that is over its limit already may be worked in, but may not grow."""

    def __init__(self, folder: Path, limit_mb: int) -> None:
        self._meter = quota.meter(folder)
        self._limit_mb = limit_mb
        self._ceiling: float = limit_mb * MB
        self.full = False

    async def begin(self) -> None:
        if not self._meter.surely_within(self._limit_mb * MB):
            used = await self._measure()
            self.full = used > self._ceiling
            self._ceiling = max(self._ceiling, used)

    async def excess(self, unlinked: int = 0) -> str | None:
        if self._meter.surely_within(self._limit_mb * MB - unlinked):
            return None
        return await self._beyond(self._ceiling, unlinked)

    async def still_full(self) -> str | None:
        return await self._beyond(self._limit_mb * MB)

    async def _beyond(self, most: float, unlinked: int = 0) -> str | None:
        if (used := await self._measure() + unlinked) <= most:
            return None
        problem = f"its files take more than {self._limit_mb} MB of disk (limits.workspace_mb)"
        if used == math.inf:
            problem = f"its folders are nested {nofollow.MAX_DEPTH} deep"
        return f"{problem}; nothing can be written until some are removed"

    async def _measure(self) -> float:
        try:
            return await asyncio.to_thread(self._meter.measure)
        except OSError:  # What can't be measured doesn't pass.
            return math.inf


class LimitMonitor:
    """Looks through the sandbox's own /proc, which shows all its processes and no others."""

    def __init__(self, proc: int, in_memory: list[int], bounds: Bounds, disks: list[Disk]) -> None:
        """The numbers are descriptors of the sandbox's folders."""
        self._proc = f"/proc/self/fd/{proc}"
        self._in_memory = in_memory
        self._bounds = bounds
        self._disks = disks

    async def watch_processes(self) -> str:
        """Returns when a limit is passed, saying which."""
        while not (excess := self._excess()):
            await asyncio.sleep(WATCH_SECONDS)
        return excess

    async def watch_disks(self) -> str:
        unlinked, counted = 0, time.monotonic()
        while True:
            if self._disks and time.monotonic() > counted + _UNLINKED_SECONDS:
                unlinked, counted = await asyncio.to_thread(self._unlinked), time.monotonic()
            for disk in self._disks:
                if excess := await disk.excess(unlinked):
                    return excess
            await asyncio.sleep(WATCH_SECONDS)

    def _excess(self) -> str | None:
        most, memory_mb = self._bounds.processes, self._bounds.memory_mb
        pids = [name for name in os.listdir(self._proc) if name.isdigit()][: most + 1]
        reports = dict(map(self._report, pids))
        # The last match, as a process chooses its own name, which comes first.
        if sum(int([b"1", *_THREADS.findall(text)][-1]) for text in reports.values()) > most:
            return f"it ran more than {most} processes and threads (limits.sandbox_processes)"
        room = memory_mb * MB - sum(self._stored())
        resident = {task: _bytes(_RESIDENT, text) for task, text in reports.items()}
        # Forked processes share pages, which only the slower report counts once.
        if sum(resident.values()) > room and sum(self._shares(resident)) > room:
            return f"it used more than {memory_mb} MB of memory (limits.sandbox_memory_mb)"
        return None

    def _report(self, pid: str) -> tuple[str, bytes]:
        text = self._read(f"{pid}/status")
        if not _RESIDENT.search(text):  # Its first thread has ended, but others may go on.
            with contextlib.suppress(OSError):
                for thread in os.listdir(f"{self._proc}/{pid}/task"):
                    if _RESIDENT.search(other := self._read(f"{thread}/status")):
                        return thread, other
        return pid, text

    def _shares(self, resident: dict[str, int]) -> Iterator[int]:
        for task, whole in resident.items():
            yield _bytes(_PROPORTIONAL, self._read(f"{task}/smaps_rollup")) or whole

    def _stored(self) -> Iterator[int]:
        for disk in map(os.statvfs, self._in_memory):
            yield (disk.f_blocks - disk.f_bfree) * disk.f_frsize
            yield (disk.f_files - disk.f_ffree) * _INODE_BYTES

    def _unlinked(self) -> int:
        """Files that were removed but are still open take disk, and no walk finds them."""
        sizes = {}
        with contextlib.suppress(OSError):
            in_memory = {os.stat(folder).st_dev for folder in self._in_memory}
            for link in glob.iglob(f"{self._proc}/[0-9]*/fd/*"):
                with contextlib.suppress(OSError):
                    status = os.stat(link)
                    on_disk = stat.S_ISREG(status.st_mode) and status.st_dev not in in_memory
                    if on_disk and not status.st_nlink:
                        sizes[status.st_ino] = max(status.st_blocks * 512, ENTRY_BYTES)
        return sum(sizes.values())

    def _read(self, path: str) -> bytes:
        try:
            with open(f"{self._proc}/{path}", "rb", 0) as file:
                return file.read(16384)
        except OSError:
            return b""


def _attainable(kind: int, wanted: int) -> int:
    hard = resource.getrlimit(kind)[1]
    return wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)


def _bytes(pattern: re.Pattern[bytes], report: bytes) -> int:
    return 1024 * sum(map(int, pattern.findall(report)))
