"""Applies a plan step by step, and takes it back in reverse.

Before a step acts, the record on disk says how to take it back. So whichever process finds the
record, after whatever end, can bring back the old state, and can do so again if it is cut short.
"""

import contextlib
import os
import re
import signal
import tempfile
import time
from collections.abc import Callable, Iterator

from zino_common.errors import ZinoError

from . import firewall, job, packages, paths, programs, units
from .console import Console
from .files import Files, newcomers
from .plan import DEFAULT_SECONDS, Step
from .record import Entry, Record, Store, UnitState

CHECK_SECONDS = 120
_APT_SECONDS = 3600
_ACCOUNTS = re.compile(r"/etc/(passwd|shadow|group|gshadow|sub[ug]id)\Z")
_LISTED_FILES = 10


class Transaction:
    """The caller holds the store's lock."""

    def __init__(self, record: Record, store: Store | None, console: Console) -> None:
        """Only commands that can't be taken back anyway can do without a store."""
        self.record = record
        self.last_command: job.Ended | None = None
        self._kept = store
        self._console = console
        self._definitions_changed = False

    @property
    def _store(self) -> Store:
        assert self._kept
        return self._kept

    def save(self) -> None:
        self.record.process = job.identity(os.getpid())
        try:
            if self._kept:
                self._kept.save(self.record)
        except OSError:
            if self.record.revertible:
                raise

    def changed_files(self) -> list[str]:
        """Since the question, or since the plan."""
        return [path for path, was in self.record.files.items() if paths.like(path, was) != was]

    # Forward

    def apply(self) -> bool:
        """If it fails, the record says why, and it is to be taken back."""
        record, doing = self.record, "it"
        try:
            named = [entry.step.name for entry in record.entries if entry.step.name]
            self._watch(named + units.named_in(record.reload))
            for number, entry in enumerate(record.entries, 1):
                doing = f"step {number} ({entry.step.title[:200]})"
                self._stop_if_told()
                self._console.send(
                    step=f"{number}. {'run' if entry.step.command else entry.step.title}"
                )
                self._do(entry)
            self._reload_definitions()
            if record.check:
                doing = "the check"
                self._stop_if_told()
                self._finishing_command("check", record.check)
            if record.reload:
                doing = "the reload"
                self._stop_if_told()
                record.reloaded = True
                self.save()
                self._finishing_command("reload", record.reload)
            if record.revertible:
                self._stop_if_told()
            doing = "keeping its record"
            self._commit()
        except (ZinoError, OSError) as error:
            said = error.message if isinstance(error, ZinoError) else error.strerror
            stopped = self._console.must_stop()
            record.why = "it was interrupted" if stopped else f"{doing} failed: {said}"
            return False
        return True

    def _stop_if_told(self) -> None:
        if self._console.must_stop():
            raise ZinoError("cancelled", "")

    def _do(self, entry: Entry) -> None:
        step = entry.step
        act: Callable[[], None]
        if step.path:
            files = Files(self.record, self._store)
            entry.saved = files.save(step)
            act = lambda: files.apply(step, entry.saved)  # noqa: E731
            self._definitions_changed |= units.is_unit_file(step.path)
        elif step.packages:
            act = self._prepare_packages(entry)
        elif step.action:
            self._reload_definitions()
            if units.show(step.name)["NeedDaemonReload"] == "yes":
                units.reload_definitions()
            unit = units.show(step.name)
            step.name, action = unit["Id"], step.action
            entry.runs_once = unit.runs_once(action)
            entry.links = units.links() if action.endswith(("able", "mask")) else None
            self._watch([*unit.affected_by(action), step.name])
            act = lambda: units.act(action, step.name)  # noqa: E731
        else:
            self._reload_definitions()
            act = lambda: self._command(step.command, step.seconds or DEFAULT_SECONDS)  # noqa: E731
        entry.stage = "begun"
        self.save()
        try:
            act()
            if entry.links is not None:
                entry.links = units.changed_links(entry.links)
            entry.stage = "done"
        except ZinoError:
            ended = self.last_command
            if step.command and ended and not (ended.stopped or self._console.must_stop()):
                entry.stage = "failed"
            raise
        finally:
            self._note_files(entry)

    def _prepare_packages(self, entry: Entry) -> Callable[[], None]:
        step, files = entry.step, Files(self.record, self._store)
        damaged = packages.damaged_files(step)
        effects = packages.simulate([step], reinstall=bool(damaged))
        for effect in effects:
            if entry.foreseen is None:
                expected = effect.new or effect.name in step.packages
            else:
                expected = str(effect) in entry.foreseen
            if not expected:
                raise ZinoError("conflict", f"apt would {effect}, which the question didn't show")
        entry.saved = [files.copy(path) for path in damaged]
        changes, entry.unowned = packages.before(effects), packages.unowned()
        entry.packages = changes + packages.unmarked_by(step, changes)
        for change in changes:
            promised = change.old and packages.can_be_kept(change.name, change.old)
            packages.keep(change, self._store.saved)
            if promised and change.old != change.new and not change.deb:
                raise ZinoError("failed", f"{change.name} {change.old} could not be downloaded")
        self._watch(packages.units_of([each.name for each in changes if each.old]))

        def act() -> None:
            old = packages.in_etc()
            try:
                packages.apply(step, self._program, reinstall=bool(damaged))
            finally:
                new = packages.in_etc()
                changed = (path for path in old | new if old.get(path) != new.get(path))
                entry.in_etc = {path: old.get(path, paths.ABSENT) for path in sorted(changed)}

        return act

    def _watch(self, names: list[str]) -> None:
        for name, state in units.states(names).items():
            if name == firewall.UNIT and name not in self.record.units and self._kept:
                firewall.save(self._kept.saved)
            self.record.units.setdefault(name, state)

    def _note_files(self, entry: Entry) -> None:
        """So that a later change by someone else can be told from the plan's own."""
        files, step = self.record.files, entry.step
        replaced = {each.path for e in self.record.entries for each in e.saved if not each.access}
        for path, was in files.items():
            if not step.action and f"{path}/".startswith(f"{step.path}/"):
                with contextlib.suppress(OSError):
                    files[path] = (
                        paths.fingerprint(path) if path in replaced else paths.like(path, was)
                    )

    def _reload_definitions(self) -> None:
        if self._definitions_changed and os.geteuid() == 0:
            self._definitions_changed = False
            units.reload_definitions()

    def _finishing_command(self, name: str, command: str) -> None:
        self._console.send(step=name)
        self._command(command, CHECK_SECONDS)

    def _commit(self) -> None:
        record = self.record
        now, again = units.states(record.units), self._read_again()
        kept = {n: was for n, was in record.units.items() if now.get(n) != was or n in again}
        if any(name.endswith(".socket") for name in kept):  # Its service may start later.
            kept = {n: was for n, was in record.units.items() if n in kept or not was.up}
        watched, record.units = record.units, kept | _units_of_reload(record)
        self._flush()
        record.state = "unconfirmed" if record.confirm_seconds else "applied"
        record.confirm_by = record.confirm_seconds and time.time() + record.confirm_seconds
        try:
            self.save()
        except OSError:
            record.units = watched
            raise

    def _flush(self) -> None:
        """The record must not say more than a power cut would leave."""
        if self.record.revertible:
            places = {"/etc", *map(os.path.dirname, self.record.files)}
            by_device = {os.stat(each).st_dev: each for each in filter(os.path.isdir, places)}
            programs.run("sync", "--file-system", "--", *by_device.values(), check=False)

    # Back

    def take_back(self) -> None:
        """A step that can't be taken back now is left for another try, and the others go on."""
        record, stuck = self.record, False
        self._end_last_job()
        self._enter_its_folder()
        if record.state == "applying" and not record.process.endswith(job.boot()):
            record.booted_since, record.reloaded = True, bool(record.reload)
        record.state, record.stays = "reverting", []
        self._save_if_possible()
        stuck |= self._attempt("Its units", units.withdraw(record.units))
        for entry in reversed(record.entries):
            if entry.stage not in ("waiting", "taken back"):
                if self._attempt(f"`{entry.step.title[:200]}`", self._undo(entry)):
                    stuck = True
                elif not entry.step.stays:
                    entry.stage = "taken back"
                self._flush()
                self._save_if_possible()
        stuck |= self._attempt("Its units", self._bring_units_back())
        self._flush()
        record.state = "reverting" if stuck else "reverted"
        self._save_if_possible()

    def _save_if_possible(self) -> None:
        """A full disk must not stop the way back, which may well make room."""
        with contextlib.suppress(OSError):
            self.save()

    def _attempt(self, what: str, work: Iterator[str]) -> bool:
        """Returns whether it failed."""
        try:
            for sentence in work:
                if sentence not in self.record.stays:
                    self.record.stays.append(sentence)
        except (ZinoError, OSError) as error:
            said = error.message if isinstance(error, ZinoError) else error.strerror
            self.record.stays.append(f"{what} could NOT be taken back: {said}")
            return True
        return False

    def _undo(self, entry: Entry) -> Iterator[str]:
        step = entry.step
        if step.command:
            yield from self._undo_command(entry)
            return
        self._console.send(step=f"Taking back: {step.title}")
        if entry.links is not None:
            is_done = entry.stage == "done"
            units.restore_links(entry.links if is_done else units.changed_links(entry.links))
        if entry.runs_once:
            yield f"What {step.name} did when it ran stays."
        if entry.packages:
            yield from packages.restore(
                entry.packages, entry.unowned, self._store.saved, self._program
            )
        for saved in reversed(entry.saved):
            files = Files(self.record, self._store)
            yield from files.restore(saved, step)
        yield from newcomers(step, entry.saved)
        yield from _left_in_etc(entry)

    def _undo_command(self, entry: Entry) -> Iterator[str]:
        """One that has failed is not undone: after `useradd` of a name in use, that would harm."""
        step, command = entry.step, entry.step.title.removeprefix("run ")[:200]
        if not step.undo:
            yield stays(step)
        elif entry.stage == "failed":
            yield f"Whatever `{command}` did before it failed stays."
        else:
            self._console.send(step=f"Taking back: {step.title}")
            try:
                self._command(step.undo, step.seconds or DEFAULT_SECONDS, to_the_end=True)
            except ZinoError as error:
                if entry.stage == "done":
                    raise
                yield f"`{command}` was cut short, and its undo failed: {error.message}."

    def _bring_units_back(self) -> Iterator[str]:
        record, again = self.record, self._read_again()
        self._definitions_changed = bool(record.units) or any(map(units.is_unit_file, record.files))
        self._reload_definitions()
        named = _units_of_reload(record).values()
        if record.reloaded and (not named or any(was.up for was in named)):
            self._console.send(step="reload")
            try:
                self._command(record.reload, CHECK_SECONDS, to_the_end=True)
            except ZinoError as error:
                yield f"The old files are back, but the reload failed with them: {error.message}."
        yield from units.reinstate(record.units, again)
        if firewall.UNIT in record.units:
            yield from firewall.restore(self._store.saved)
        if record.booted_since and record.files and not (again or record.reloaded):
            yield "The machine has started with the plan's files. Restart whatever reads them."

    def _read_again(self) -> dict[str, str]:
        """For the units that have read the plan's files, the action that makes them read anew."""
        record = self.record
        steps = [e.step for e in record.entries if e.stage != "waiting" or record.booted_since]
        reloaded = {step.name: "reload" for step in steps if step.action == "reload"}
        return reloaded | {s.name: "restart" for s in steps if s.action in ("restart", "stop")}

    def _enter_its_folder(self) -> None:
        """If that is gone, no relative path may lead to something else."""
        try:
            os.chdir(self.record.folder)
        except OSError:
            with tempfile.TemporaryDirectory(dir="/dev/shm") as nowhere:
                os.chdir(nowhere)

    def _end_last_job(self) -> None:
        """If this program was killed, its command may still run. apt is waited for instead."""
        with contextlib.suppress(OSError):
            known = (self._store.folder / "job").read_text() if self._kept else ""
            if job.is_alive(known):
                job.signal_group(int(known.partition(" ")[0]), signal.SIGKILL)

    # Commands

    def _command(self, command: str, seconds: float, *, to_the_end: bool = False) -> None:
        def give_up() -> bool:
            return self._console.must_stop() and not to_the_end

        words = ["/bin/bash", "-c", command]
        self.last_command = ended = job.Job(words, seconds, self._show, give_up, self._note).run()
        self._console.interrupted |= ended.was_interrupted
        _require_success(ended)

    def _program(self, words: list[str]) -> None:
        """dpkg is never cut short, as it would leave more to mend."""

        def give_up() -> bool:
            self._console.must_stop()
            return False

        apart = programs.environment()
        _require_success(job.Job(words, _APT_SECONDS, self._show, give_up, _ignore, apart).run())

    def _show(self, text: str) -> None:
        self._console.send(output=text)

    def _note(self, pid: int) -> None:
        with contextlib.suppress(OSError):
            if self._kept:
                (self._kept.folder / "job").write_text(job.identity(pid))


def stays(step: Step) -> str:
    return f"What `{step.title.removeprefix('run ')[:200]}` did stays, as it has no undo."


def _units_of_reload(record: Record) -> dict[str, UnitState]:
    named = units.states(units.named_in(record.reload))
    return {name: was for name, was in record.units.items() if name in named}


def _ignore(_: int) -> None:
    pass


def _require_success(ended: job.Ended) -> None:
    if ended.stopped or ended.status:
        raise ZinoError("failed", ended.stopped or f"exit status {ended.status}")


def _left_in_etc(entry: Entry) -> Iterator[str]:
    left = [path for path, was in entry.in_etc.items() if paths.fingerprint(path) != was]
    if any(map(_ACCOUNTS.match, left)):
        yield "The accounts and groups that the packages made stay, as is usual in Debian."
    if files := [path for path in left if not _ACCOUNTS.match(path)]:
        more = f", and {len(files) - _LISTED_FILES} more" * (len(files) > _LISTED_FILES)
        listed = ", ".join(files[:_LISTED_FILES])
        yield f"The packages' scripts have left changes in {listed}{more}."
