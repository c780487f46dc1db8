"""Finds out all that can be known of a plan beforehand, and makes the question of it."""

import contextlib
import os
import re
import shutil
import subprocess
import time
from dataclasses import dataclass, replace
from typing import Protocol

from zino_common.errors import ZinoError
from zino_common.prompt import masks
from zino_plans import SYSTEM_FOLDER, packages, paths, timer, units
from zino_plans.plan import Plan, Step
from zino_plans.record import Entry, Record

from . import lockout
from .file_preview import FilePreview, Misfit, Wanted
from .section import Section

_CHECK_SECONDS = 20
_SHELLCHECK = ["shellcheck", "--norc", "--shell=bash", "--severity=error", "--format=gcc", "-"]
_FIRST_WORD = r"(?:\A|[;&|(`\n]|\b(?:then|do|else)\b)\s*+"
_SUDO = re.compile(rf"{_FIRST_WORD}sudo\s")
_PROGRAM = re.compile(rf"{_FIRST_WORD}([\w.-]++)(?!\S)")
_ADMINISTERS = re.compile(
    rf"{_FIRST_WORD}(?:apt(?:-get|-mark)? |dpkg +(?:--configure|-[irP]\b)|journalctl +--vacuum"
    r"|systemctl +(?!--user|status|is-|show|cat|list-)|certbot |chown )"
)
_RECORD_BYTES = 256 * 1024
_REBOOTS = re.compile(rf"{_FIRST_WORD}(?:sudo +)?(?:systemctl +)?(?:reboot|poweroff|shutdown)\b")


class Reader(Protocol):
    """Each may raise, as at a no."""

    def check_paths(self, paths: list[str]) -> None: ...

    def check_files(self, found: list[paths.Facts]) -> None: ...

    def may_read_secrets(self, paths: list[str]) -> None: ...

    def inspect_as_root(self, wanted: list[Wanted], secret: list[str]) -> list[object]:
        """Its question also covers the secret files."""


@dataclass
class Preview:
    record: Record
    sections: list[Section]
    sudo: bool
    private: bool
    """Whether its output may quote a file that the model must not see."""


def of_plan(
    plan: Plan, reader: Reader, tool: str, own_folder: str, *, blind: bool = False
) -> Preview:
    """`own_folder` is for the record, unless the plan takes sudo. See FilePreview for `blind`.

    The commands of host_run and host_edit call sudo themselves, and make no plan root's.
    """
    steps = [replace(step) for step in plan.steps]
    files = FilePreview(own_folder, blind=blind)
    _look_at_files(steps, reader, files)
    for command in plan.commands:
        _validate(command)
    making = _Making(files)
    for number, step in enumerate(steps, 1):
        try:
            making.add(number, step)
        except ZinoError as error:
            place = f"step {number}: " * (len(steps) > 1)
            kind = Misfit if isinstance(error, Misfit) else ZinoError
            raise kind(error.code, place + error.message) from None
    record = Record(f"{time.time_ns():020}", plan.goal, making.entries, plan.check, plan.reload)
    record.uid, record.folder = os.geteuid(), _current_folder()
    record.files = {path: files.found[path].fingerprint for s in steps if (path := s.path)}
    record.connection = os.environ.get("SSH_CONNECTION", "")
    if tool == "host_run":
        return Preview(record, _command_alone(steps[0].command), False, False)
    _require_a_way_back(plan, record)
    calls_sudo = any(map(_SUDO.search, plan.commands))
    root = files.needs_root or (calls_sudo and tool == "host_plan") or any(map(_is_roots, steps))
    sudo = root and os.geteuid() != 0
    if (sudo or calls_sudo) and not shutil.which("sudo"):
        advice = "run zino-cli as root" if sudo else "you are root, so leave it out of the commands"
        raise ZinoError("failed", f"this machine has no sudo; {advice}")
    if record.revertible and (making.locks_out or lockout.by_command(plan.reload)):
        record.confirm_seconds = lockout.CONFIRM_SECONDS
    record.confirm_seconds = (record.revertible and plan.confirm_seconds) or record.confirm_seconds
    if record.revertible:
        _require_room(SYSTEM_FOLDER if sudo else own_folder, as_root=root)
    as_root = sudo or os.geteuid() == 0
    who = "as root, through sudo" if sudo else "as root" if as_root else "as you"
    sections = [Section(f"A plan, to be carried out {who}:", plan.goal), *making.sections]
    return Preview(record, sections + _ending(record, as_root), sudo, files.private)


def _look_at_files(steps: list[Step], reader: Reader, files: FilePreview) -> None:
    """Nothing is said of a file's content before the policy and the user have allowed it."""
    named = [step.path for step in steps if step.path]
    real = [*map(os.path.realpath, named), *map(os.path.normpath, named)]
    reader.check_paths(checked := list(dict.fromkeys(real)))
    if closed := files.look(steps):
        files.take(closed, reader.inspect_as_root(closed, files.secret_files(steps)))
    touched = (path for facts in files.found.values() for path in (facts.path, *facts.inside))
    if more := [path for path in touched if path not in checked]:
        reader.check_paths(checked + more)
    reader.check_files(list(files.found.values()))
    if secret := files.secret_files(steps):
        reader.may_read_secrets(secret)


class _Making:
    """The steps, one after the other."""

    def __init__(self, files: FilePreview) -> None:
        self.entries: list[Entry] = []
        self.sections: list[Section] = []
        self.locks_out = False
        self._files = files
        self._effects: list[packages.Effect] = []

    def add(self, number: int, step: Step) -> None:
        entry, earlier = Entry(step), [each.step for each in self.entries]
        late = any(each.do in ("install", "run") for each in earlier)
        if step.path:
            shown = [self._files.add(entry, earlier, late=late)]
        elif step.packages:
            shown = self._packages(entry, earlier)
        elif step.action:
            shown = [_unit(entry, earlier, late)]
        else:
            shown = [Section("Run:", step.command)]
            shown += [Section("To take it back, run:", step.undo)] * bool(step.undo)
        touched = step.packages and [*step.packages, *(each.name for each in self._effects)]
        self.locks_out |= lockout.by_step(step, touched or [])
        self.entries.append(entry)
        self.sections += [replace(shown[0], heading=f"{number}. {shown[0].heading}"), *shown[1:]]

    def _packages(self, entry: Entry, earlier: list[Step]) -> list[Section]:
        step, damaged = entry.step, packages.damaged_files(entry.step)
        shown = [Section(f"{step.do.title()} these packages:", " ".join(step.packages))]
        moves_apt = any(
            s.path.startswith("/etc/apt/") or re.search(r"\b(apt|dpkg)\b", s.command)
            for s in earlier
        )
        try:
            together = [*(each for each in earlier if each.packages), step]
            effects = packages.simulate(together, reinstall=bool(damaged))
        except ZinoError as error:
            if not moves_apt:
                raise
            unknown = "What that comes to depends on the steps above. apt will remove nothing else."
            return [*shown, Section(f"{unknown} For now:", error.message)]
        new = [each for each in effects if each not in self._effects]
        self._effects += new
        entry.foreseen = None if moves_apt else [str(each) for each in self._effects]
        if moves_apt and any(not each.new for each in new):
            entry.foreseen = [str(each) for each in self._effects]
        may_differ = "The steps above may change what apt installs. For now, it would:"
        heading = may_differ if entry.foreseen is None else "apt will:"
        shown.append(
            Section(heading, "\n".join(map(str, new)) or "do nothing, as all is so already")
        )
        if damaged:
            shown.append(
                Section("That replaces these missing or altered files:", "\n".join(damaged))
            )
        lost = [
            f"{each.name} {each.old or each.new}"
            for each in new
            if each.only_configures
            or (
                each.old not in (None, each.new)
                and not packages.can_be_kept(each.name, str(each.old))
            )
        ]
        if lost:
            shown.append(Section("These can't be put back as they are now:", "\n".join(lost)))
        return shown


def _unit(entry: Entry, earlier: list[Step], late: bool) -> Section:
    step = entry.step
    if not units.is_booted():
        raise ZinoError("failed", "this machine doesn't run systemd; use a run step")
    unit, action = units.show(step.name), str(step.action)
    step.name = name = unit["Id"]
    stem = re.split(r"@|\.\w+\Z", name)[0]
    changed = late or any(
        (units.is_unit_file(each.path) and stem in each.path) or each.name == name
        for each in earlier
    )
    if not changed and (problem := _why_not(unit, action)):
        raise ZinoError("failed", f"{name} {problem}")
    lines = [name]
    others = units.states(unit.affected_by(action))
    if along := [n for n, state in others.items() if state.up == (action != "start")]:
        lines.append(f"and with it {', '.join(along)}")
    entry.runs_once = unit.runs_once(action)
    if entry.runs_once:
        lines.append("It runs once. What it does then can't be taken back.")
    return Section(f"{action.title()} this unit:", "\n".join(lines))


def _why_not(unit: units.Unit, action: str) -> str:
    if unit["LoadState"] == "not-found":
        return "does not exist"
    if unit["LoadState"] == "masked" and action in ("start", "restart", "reload", "enable"):
        return "is masked; add a step before this one, with the action unmask"
    if action == "reload" and (unit.is_down or unit["CanReload"] != "yes"):
        return f"{'is not running' if unit.is_down else 'has no reload'}; use restart"
    return ""


def _is_roots(step: Step) -> bool:
    programs = (each.group(1) for each in _PROGRAM.finditer(step.command))
    in_sbin = any(shutil.which(name, path="/usr/sbin:/sbin") for name in programs)
    return bool(step.packages or step.action or in_sbin or _ADMINISTERS.search(step.command))


def _require_room(folder: str, *, as_root: bool) -> None:
    with contextlib.suppress(OSError):
        status = os.statvfs(paths.nearest_folder(f"{folder}/record"))
        blocks = status.f_bfree if as_root else status.f_bavail
        if blocks * status.f_frsize < _RECORD_BYTES or (status.f_files and status.f_ffree < 20):
            advice = "first make some with host_run, or a plan of commands without an undo"
            raise ZinoError("storage", f"there is no room for its record in {folder}; {advice}")


def _require_a_way_back(plan: Plan, record: Record) -> None:
    for number, step in enumerate(plan.steps, 1):
        if step.stays and lockout.by_command(step.command):
            problem = "could lock the user out, so it needs `undo`, to revert by itself"
            raise ZinoError("bad_request", f"step {number} {problem}")
    if record.revertible and any(map(_REBOOTS.search, plan.commands)):
        advice = "leave it out, and use host_run once the plan is applied"
        raise ZinoError("bad_request", f"a reboot would cut the plan short; {advice}")


def last_commands(plan: Plan | Record) -> list[Section]:
    commands = {"check": plan.check, "reload": plan.reload}
    return [Section(f"Then {name}:", text) for name, text in commands.items() if text]


def _ending(record: Record, as_root: bool) -> list[Section]:
    shown = last_commands(record)
    staying = [str(n) for n, entry in enumerate(record.entries, 1) if entry.step.stays]
    if staying:
        which = (
            f"Step {staying[0]} stays" if len(staying) == 1 else f"Steps {', '.join(staying)} stay"
        )
        shown.append(Section(f"{which}: a command without an undo can't be taken back."))
    if record.revertible:
        partly = staying or any(entry.runs_once for entry in record.entries)
        shown.append(
            Section(f"If anything fails, {'the rest' if partly else 'all'} is taken back.")
        )
    if record.confirm_seconds:
        unless = f"unless you confirm it within {duration(record.confirm_seconds)}"
        caveat = "" if timer.survives_a_reboot(as_root=as_root) else " A reboot ends that timer."
        shown.append(Section(f"It could lock you out, so it reverts by itself {unless}.{caveat}"))
    return shown


def _command_alone(command: str) -> list[Section]:
    risk = "It could lock you out, and" if lockout.by_command(command) else "What it does stays:"
    heading = "Run on this host, outside the sandbox:"
    return [Section(heading, command), Section(f"{risk} it can't be taken back.")]


def duration(seconds: int) -> str:
    return f"{seconds // 60} minutes" if seconds >= 120 else f"{seconds} seconds"


def _current_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return "/"


def _validate(command: str) -> None:
    masks.require_none_added("", command)
    for words in [["/bin/bash", "-n"]] + [_SHELLCHECK] * bool(shutil.which("shellcheck")):
        try:
            done = subprocess.run(
                words, input=command.encode(), capture_output=True, timeout=_CHECK_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise ZinoError("too_large", "a command took too long to check; shorten it") from None
        if done.returncode:
            said = re.sub("(?m)^-:", "", (done.stdout + done.stderr).decode(errors="replace"))
            problem = f"the command {command[:60]!r} has errors"
            raise ZinoError("bad_request", f"{problem}:\n{said.strip()[:2000]}")
