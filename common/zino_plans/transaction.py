"""A plan in hand: its record on disk, and its commands. `forward` and `rollback` do the rest.

Before a step acts, the record says how to take it back. So whichever process finds the record,
after whatever end, can bring back the old state, and can do so again if it is cut short.
"""

import contextlib
import os
import signal

from zino_common.errors import ZinoError

from . import job, paths, programs, units
from .console import Console
from .record import Record, Store, UnitState

CHECK_SECONDS = 120
_APT_SECONDS = 3600


class Transaction:
    """The caller holds the store's lock."""

    def __init__(self, record: Record, store: Store, console: Console) -> None:
        self.record = record
        self.store = store
        self.console = console
        self.last_command: job.Ended | None = None

    def save(self) -> None:
        """Commands that can't be taken back anyway run without a record, as on a full disk."""
        self.record.process = job.identity(os.getpid())
        try:
            self.store.save(self.record)
        except OSError:
            if self.record.revertible:
                raise

    def flush(self) -> None:
        """The record must not say more than a power cut would leave."""
        if self.record.revertible:
            places = {"/etc", *map(os.path.dirname, self.record.files)}
            by_device = {os.stat(each).st_dev: each for each in filter(os.path.isdir, places)}
            programs.run("sync", "--file-system", "--", *by_device.values(), check=False)

    def changed_files(self) -> list[str]:
        """Since the question, or since the plan."""
        return [path for path, was in self.record.files.items() if paths.like(path, was) != was]

    def rereading(self) -> dict[str, str]:
        """For the units that have read the plan's files, the action that makes them read anew."""
        record = self.record
        steps = [e.step for e in record.entries if e.stage != "waiting" or record.booted_since]
        reloaded = {step.name: "reload" for step in steps if step.action == "reload"}
        return reloaded | {s.name: "restart" for s in steps if s.action in ("restart", "stop")}

    def units_of_reload(self) -> dict[str, UnitState]:
        named = units.states(units.named_in(self.record.reload))
        return {name: was for name, was in self.record.units.items() if name in named}

    def command(self, command: str, seconds: float, *, to_the_end: bool = False) -> None:
        def give_up() -> bool:
            return self.console.must_stop() and not to_the_end

        words = ["/bin/bash", "-c", command]
        running = job.Job(words, seconds, self._show, give_up, self._note, to_the_end=to_the_end)
        self.last_command = ended = running.run()
        self.console.interrupted |= ended.was_interrupted
        _require_success(ended)

    def packager(self, words: list[str]) -> None:
        """apt and dpkg are never cut short, as that would leave more to mend."""

        def give_up() -> bool:
            self.console.flush()
            return False

        apart = programs.environment()
        _require_success(job.Job(words, _APT_SECONDS, self._show, give_up, None, apart).run())

    def end_last_command(self) -> None:
        """If this program was killed, that may still run."""
        with contextlib.suppress(OSError):
            if job.is_alive(known := (self.store.folder / "job").read_text()):
                pid = int(known.partition(" ")[0])
                for group in job.groups_of(pid, os.getsid(pid)):
                    job.signal_group(group, signal.SIGKILL)

    def _show(self, text: str) -> None:
        self.console.send(output=text)

    def _note(self, pid: int) -> None:
        with contextlib.suppress(OSError):
            (self.store.folder / "job").write_text(job.identity(pid))


def cause(error: ZinoError | OSError) -> str:
    return error.message if isinstance(error, ZinoError) else str(error.strerror)


def _require_success(ended: job.Ended) -> None:
    if ended.stopped or ended.status:
        raise ZinoError("failed", ended.stopped or f"exit status {ended.status}")
