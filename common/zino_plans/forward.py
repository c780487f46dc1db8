"""Applies a plan, step by step."""

import contextlib
import os
import time
from collections.abc import Callable
from functools import partial

from zino_common.errors import ZinoError

from . import firewall, packages, paths, units
from .files import Files
from .plan import DEFAULT_SECONDS
from .record import Entry
from .transaction import CHECK_SECONDS, Transaction, cause

Act = Callable[[], None]


class Forward:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._record, self._console = transaction.record, transaction.console
        self._files = Files(transaction.record, transaction.store)
        self._definitions_changed = False

    def run(self) -> bool:
        """If it fails, the record says why, and it is to be taken back."""
        record, doing = self._record, "looking at its units"
        try:
            named = [entry.step.name for entry in record.entries if entry.step.name]
            self._watch(named + units.named_in(record.reload))
            for number, entry in enumerate(record.entries, 1):
                doing = f"step {number} ({entry.step.title[:200]})"
                self._announce(f"{number}. {'run' if entry.step.command else entry.step.title}")
                self._do(entry)
            self._reload_definitions()
            if record.check:
                doing = "the check"
                self._announce("check")
                self._transaction.command(record.check, CHECK_SECONDS)
            if record.reload:
                doing = "the reload"
                self._announce("reload")
                record.reloaded = True
                self._transaction.save()
                self._transaction.command(record.reload, CHECK_SECONDS)
            if record.revertible:
                self._stop_if_told()
            doing = "keeping its record"
            self._commit()
        except (ZinoError, OSError) as error:
            stopped = self._console.must_stop()
            record.why = "it was interrupted" if stopped else f"{doing} failed: {cause(error)}"
            return False
        return True

    def _announce(self, what: str) -> None:
        self._stop_if_told()
        self._console.send(step=what)

    def _stop_if_told(self) -> None:
        if self._console.must_stop():
            raise ZinoError("cancelled", "")

    def _do(self, entry: Entry) -> None:
        step, act = entry.step, self._prepare(entry)
        entry.stage = "begun"
        self._transaction.save()
        try:
            act()
            if entry.links is not None:
                entry.links = units.changed_links(entry.links)
            entry.stage = "done"
        except ZinoError:
            ended = self._transaction.last_command
            if step.command and ended and not (ended.stopped or self._console.must_stop()):
                entry.stage = "failed"
            raise
        self._note_files(entry)

    def _prepare(self, entry: Entry) -> Act:
        """Saves what it takes to go back."""
        step = entry.step
        if step.path:
            entry.saved = self._files.save(step)
            self._definitions_changed |= units.is_unit_file(step.path)
            return partial(self._files.apply, step, entry.saved)
        self._reload_definitions()
        if step.command:
            return partial(self._transaction.command, step.command, step.seconds or DEFAULT_SECONDS)
        return self._prepare_packages(entry) if step.packages else self._prepare_unit(entry)

    def _prepare_unit(self, entry: Entry) -> Act:
        step, action = entry.step, str(entry.step.action)
        unit = units.show(step.name)
        if unit["NeedDaemonReload"] == "yes":
            units.reload_definitions()
            unit = units.show(step.name)
        step.name, entry.runs_once = unit["Id"], unit.runs_once(action)
        entry.links = units.links() if action.endswith(("able", "mask")) else None
        self._watch([*unit.affected_by(action), step.name])
        return partial(units.act, action, step.name)

    def _prepare_packages(self, entry: Entry) -> Act:
        step = entry.step
        damaged = packages.damaged_files(step)
        effects = packages.simulate([step], reinstall=bool(damaged))
        for effect in effects:
            if entry.foreseen is None:
                expected = effect.new or effect.name in step.packages
            else:
                expected = str(effect) in entry.foreseen
            if not expected:
                raise ZinoError("conflict", f"apt would {effect}, which the question didn't show")
        entry.saved = [self._files.copy(path) for path in damaged]
        changes, entry.unowned = packages.before(effects), packages.unowned()
        entry.packages = changes + packages.unmarked_by(step, changes)
        for change in changes:
            promised = change.old and packages.can_be_kept(change.name, change.old)
            packages.keep(change, self._transaction.store.saved)
            if promised and change.old != change.new and not change.deb:
                raise ZinoError("failed", f"{change.name} {change.old} could not be downloaded")
        self._watch(packages.units_of([each.name for each in changes if each.old]))

        def act() -> None:
            old = packages.in_etc()
            try:
                packages.apply(step, self._transaction.packager, reinstall=bool(damaged))
            finally:
                new = packages.in_etc()
                changed = (path for path in old | new if old.get(path) != new.get(path))
                entry.in_etc = {path: old.get(path, paths.ABSENT) for path in sorted(changed)}

        return act

    def _watch(self, names: list[str]) -> None:
        for name, state in units.states(names).items():
            if name == firewall.UNIT and name not in self._record.units:
                firewall.save(self._transaction.store.saved)
            self._record.units.setdefault(name, state)

    def _note_files(self, entry: Entry) -> None:
        """So that a later change by someone else can be told from the plan's own."""
        files, step = self._record.files, entry.step
        replaced = {each.path for e in self._record.entries for each in e.saved if not each.access}
        for path, was in files.items():
            if not step.action and f"{path}/".startswith(f"{step.path}/"):
                with contextlib.suppress(OSError):
                    whole = path in replaced
                    files[path] = paths.fingerprint(path) if whole else paths.like(path, was)

    def _reload_definitions(self) -> None:
        if self._definitions_changed and os.geteuid() == 0:
            self._definitions_changed = False
            units.reload_definitions()

    def _commit(self) -> None:
        record, transaction = self._record, self._transaction
        now, again = units.states(record.units), transaction.rereading()
        kept = {n: was for n, was in record.units.items() if now.get(n) != was or n in again}
        if any(name.endswith(".socket") for name in kept):  # Its service may start later.
            kept = {n: was for n, was in record.units.items() if n in kept or not was.up}
        record.units = kept | transaction.units_of_reload()
        transaction.flush()
        record.state = "unconfirmed" if record.confirm_seconds else "applied"
        record.confirm_by = record.confirm_seconds and time.time() + record.confirm_seconds
        transaction.save()
