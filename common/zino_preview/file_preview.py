"""What a plan's steps would do to files, each to what the steps before it leave."""

import base64
import os
import re
import shutil
import stat
from dataclasses import replace

from zino_common import diffs, edits, typed
from zino_common.errors import ZinoError
from zino_common.prompt import masks
from zino_common.text import Unreadable, encoding_of, glimpse, is_binary
from zino_host_tools import secrets
from zino_plans import SYSTEM_FOLDER, orders, paths
from zino_plans.paths import Facts
from zino_plans.plan import Step
from zino_plans.record import Entry

from .section import Section

Wanted = dict[str, str | bool]

_LOG_OR_ARCHIVE = re.compile(r"\.(?:log(?:\.\d+)?|gz|xz|zst|bz2|deb)\Z")
"""The question for removing one needs nothing of what it holds."""


class Misfit(ZinoError):
    """An edit that doesn't fit its file. Each tells the model a little of what the file holds."""


class FilePreview:
    def __init__(self, own_folder: str, *, blind: bool) -> None:
        """If `blind`, it shows the steps' own text, and nothing of what the files hold."""
        self._own_folder, self._blind = own_folder, blind
        self.needs_root = False
        self.private = False
        """Whether it changes the content of a file that not everyone may read."""
        self.found: dict[str, Facts] = {}
        """By path, with links resolved."""
        self._leads_to: dict[tuple[str, bool], str] = {}
        self._planned: dict[str, Facts] = {}
        self._kept_bytes = 0
        self._closed: set[str] = set()
        self._earlier: list[Step] = []

    def look(self, steps: list[Step]) -> list[Wanted]:
        """Returns what only root can find out, which is then given to `take`."""
        closed, self._has_other_steps = [], len(steps) > 1
        for step in (each for each in steps if each.path):
            for wanted in _wanted(step):
                try:
                    self._note(wanted, _inspect(wanted, step))
                except PermissionError:
                    closed.append(wanted)
                except OSError as error:
                    raise ZinoError("failed", f"{step.path}: {error.strerror}") from None
        return closed

    def take(self, closed: list[Wanted], answers: list[object]) -> None:
        self.needs_root = True
        self._closed = {str(each["path"]) for each in closed}
        for wanted, answer in zip(closed, answers, strict=True):
            self._note(wanted, typed.decode(Facts, answer))

    def secret_files(self, steps: list[Step]) -> list[str]:
        """Among those whose content is changed."""
        written = (self._leads_to.get((s.path, True)) for s in steps if s.do in ("edit", "write"))
        return [path for path in dict.fromkeys(written) if path and _is_secret(self.found[path])]

    def _note(self, wanted: Wanted, facts: Facts) -> None:
        self._leads_to[str(wanted["path"]), bool(wanted["follow"])] = facts.path
        earlier = self.found.get(facts.path)
        if earlier and facts.content is None:
            facts = replace(facts, content=earlier.content, fingerprint=earlier.fingerprint)
        if earlier and not facts.owners:
            facts = replace(facts, size=earlier.size, inside=earlier.inside, owners=earlier.owners)
        self.found[facts.path] = facts

    def add(self, entry: Entry, earlier: list[Step], *, late: bool) -> Section:
        """It gives the step the path itself. `late`: a step before it may make the file."""
        self._earlier = earlier
        step, named = entry.step, entry.step.path
        step.path = self._leads_to[named, False]
        if step.do not in ("remove", "link") and step.path not in self._planned:
            step.path = self._leads_to[named, True]
        now = self._now(step.path)
        if now.obstacle and not late:
            raise ZinoError("failed", f"{step.path} can't be changed, as {now.obstacle}")
        preview = {"remove": self._remove, "chmod": self._chmod, "link": self._link}
        preview |= {"mkdir": self._mkdir, "edit": self._write, "write": self._write}
        heading, details = preview[step.do](entry, now, late)
        self.needs_root |= _needs_root(step, now, late)
        self.private |= (
            named in self._closed and step.do in ("edit", "write") and now.kind == "file"
        )
        lines = [step.path, *details]
        if os.path.normpath(named) != step.path:
            lines.insert(1, f"It is where this leads: {named}")
        made = [each for each in now.missing_folders if each not in self._planned]
        if made and step.do in ("write", "mkdir", "link"):
            lines.append(f"with the new folder {made[0]}" + " and those below it" * (len(made) > 1))
            self._planned |= {each: Facts(each, "folder", mode=0o755) for each in made}
        return Section(heading, "\n".join([*lines, entry.diff]), is_diff=True)

    def _now(self, path: str) -> Facts:
        if path in self._planned:
            return self._planned[path]
        for above, facts in self._planned.items():
            if path.startswith(above + "/") and facts.kind != "folder":
                if facts.kind != "absent":
                    raise ZinoError("bad_request", f"an earlier step makes {above} a {facts.kind}")
                return Facts(path)
        return self.found[path]

    def _write(self, entry: Entry, now: Facts, late: bool) -> tuple[str, list[str]]:
        step, old = entry.step, now.data
        if now.kind not in ("file", "absent"):
            raise ZinoError("bad_request", f"{step.path} is a {now.kind}, not a regular file")
        if now.hard_links:
            problem = "has other hard links, which a replacement would leave behind"
            raise ZinoError("conflict", f"{step.path} {problem}")
        if now.kind == "file" and old is None:
            raise ZinoError("too_large", f"{step.path} holds more than 1 MiB")
        try:
            step.encoding = encoding_of(old).name if old and not is_binary(old) else ""
        except Unreadable:
            raise Misfit("bad_request", f"{step.path}: {Unreadable.cause}") from None
        encoding = step.encoding or "utf-8"
        held = (old or b"").decode(encoding, "replace")
        for text in (step.content, step.old, step.new):
            masks.require_none_added(held, text or "")
        self.private |= now.kind == "file" and (_is_secret(now) or not now.mode & stat.S_IROTH)
        rewritten = any(os.path.basename(step.path) in each.command for each in self._earlier)
        unseen = rewritten and (step.old or "") not in held
        if step.content is None and (old is None or unseen):
            if not late:
                raise Misfit("not_found", f"there is no file {step.path}; write creates one")
            entry.diff = _as_written(step)
            return "Change this file, as the steps above leave it:", []
        new = self._new_content(step, old)
        if old is None and not step.mode:
            is_secret = secrets.held_back(step.path, step.content or "")
            step.mode = "440" if "/sudoers.d/" in step.path else "600" if is_secret else None
        if not self._blind:
            entry.diff = diff(old, new, encoding)
        elif step.content is None:
            entry.diff = _as_written(step)
        else:
            entry.diff = diff(None, step.content.encode())
        planned = replace(now, kind="file", mode=now.mode if old is not None else 0o644)
        self._planned[step.path] = replace(planned, content=base64.b64encode(new).decode())
        verb = "Change" if old is not None else "Create or replace" if late else "Create"
        if self._blind and old is not None and step.content is not None:
            verb = "Replace all of"
        same = ["Its content is so already."] * (new == old and not self._blind)
        if step.encoding and not self._blind and (kept := edits.form(old or b"", new, encoding)):
            same.append(f"It keeps {kept}.")
        return f"{verb} this file:", same + _access(step, now) + _overridden(step.path, old)

    def _new_content(self, step: Step, old: bytes | None) -> bytes:
        try:
            new = paths.changed(old or b"", step)
        except ZinoError as error:
            raise Misfit(error.code, f"{step.path}: {error.message}") from None
        if new == old and not (step.mode or step.owner or self._has_other_steps or self._blind):
            kept = edits.form(new, new, step.encoding or "utf-8")
            but = kept and f", which keeps {kept}; a run step can convert it"
            raise Misfit("bad_request", f"that would change nothing in {step.path}{but}")
        if len(new) > paths.MAX_FILE_BYTES:
            raise ZinoError("too_large", "a file may hold at most 1 MiB")
        return new

    def _remove(self, entry: Entry, now: Facts, late: bool) -> tuple[str, list[str]]:
        path = entry.step.path
        if now.kind == "absent" and not late:
            raise ZinoError("not_found", f"there is no {path} to remove")
        store = (
            self._own_folder
            if os.geteuid() == 0 or not _needs_root(entry.step, now, late)
            else SYSTEM_FOLDER
        )
        holds_records = any(
            f"{each}/".startswith(f"{path}/") for each in (self._own_folder, SYSTEM_FOLDER)
        )
        if (
            now.kind == "special file"
            or now.hard_links
            or holds_records
            or (now.kind == "folder" and path.count("/") < 2)
        ):
            raise ZinoError(
                "forbidden", f"a plan can't remove {path}, as it couldn't put it back as it is"
            )
        store = paths.nearest_folder(f"{store}/record")
        self._kept_bytes += now.size
        room = min(shutil.disk_usage(store).free // 2, paths.MAX_KEPT_BYTES)
        if len(now.inside) >= paths.MAX_ENTRIES or self._kept_bytes > room:
            problem = f"{path} is too large to keep a copy of (there is room for {room:,} bytes"
            advice = "a run step with rm removes it for good"
            raise ZinoError("too_large", f"{problem} in {paths.MAX_ENTRIES:,} files); {advice}")
        self._planned = {p: f for p, f in self._planned.items() if not p.startswith(path + "/")}
        self._planned[path] = Facts(path)
        if now.kind == "link":
            return "Remove this link:", [f"to {now.target}"]
        details = [f"{len(now.inside):,} within it"] * (now.kind == "folder")
        details = [", ".join([*details, f"{now.size:,} bytes"])] * (now.kind != "absent")
        if now.size > paths.MAX_FILE_BYTES and now.device == os.stat(store).st_dev:
            details.append("This frees no space, as the copy for undo is on the same file system.")
        if now.data is not None and b"\0" not in now.data and now.data.count(b"\n") <= 40:
            entry.diff = "" if self._blind or _is_secret(now) else diff(now.data, None)
        return f"Remove this {'folder' if now.kind == 'folder' else 'file'}:", details

    def _chmod(self, entry: Entry, now: Facts, late: bool) -> tuple[str, list[str]]:
        step = entry.step
        if now.kind == "absent" and not late:
            raise ZinoError("not_found", f"there is no {step.path}; mkdir or write makes it")
        if step.recursive and len(now.inside) >= paths.MAX_ENTRIES:
            raise ZinoError("too_large", f"{step.path} holds more than {paths.MAX_ENTRIES:,} files")
        if step.owner and now.kind == "file" and now.mode & (stat.S_ISUID | stat.S_ISGID):
            return "Change who may use this, which drops setuid and setgid:", _access(step, now)
        within = [f"and of the {len(now.inside):,} files and folders in it"] * step.recursive
        return "Change who may use this:", _access(step, now) + within

    def _mkdir(self, entry: Entry, now: Facts, late: bool) -> tuple[str, list[str]]:
        if now.kind not in ("absent", "folder"):
            raise ZinoError("conflict", f"{entry.step.path} is there already, as a {now.kind}")
        self._planned[entry.step.path] = replace(now, kind="folder", mode=now.mode or 0o755)
        heading = "Make this folder:" if now.kind == "absent" else "Keep this folder, which exists:"
        return heading, _access(entry.step, now)

    def _link(self, entry: Entry, now: Facts, late: bool) -> tuple[str, list[str]]:
        step = entry.step
        if now.kind not in ("absent", "link"):
            raise ZinoError("conflict", f"{step.path} is a {now.kind}; remove it in a step before")
        self._planned[step.path] = Facts(step.path, "link", target=step.target)
        was = [f"in place of {now.target}"] * (now.kind == "link")
        return "Make this link:", [f"to {step.target}", *was]


def diff(old: bytes | None, new: bytes | None, encoding: str = "utf-8") -> str:
    texts = ((data or b"").decode(encoding, "backslashreplace") for data in (old, new))
    # As `diff -u` has it, a range of one line gives no length.
    return re.sub(r"(?m)^@@ .*", lambda head: head[0].replace(",1 ", " "), diffs.unified(*texts))


def _as_written(step: Step) -> str:
    return diff(f"{step.old}\n".encode(), f"{step.new}\n".encode())


def _wanted(step: Step) -> list[Wanted]:
    """What is at the path, and where that leads, as an earlier step may remove the link."""
    whole = step.do == "remove" or step.recursive
    is_shown = step.do == "remove" and not _LOG_OR_ARCHIVE.search(step.path)
    read = step.do in ("edit", "write") or (is_shown and os.access(step.path, os.R_OK))
    follows = (False,) if step.do in ("remove", "link") else (False, True)
    return [{"path": step.path, "follow": f, "read": read, "whole": whole} for f in follows]


def _inspect(wanted: Wanted, step: Step) -> Facts:
    return orders.inspect(step.path, *(bool(wanted[key]) for key in ("follow", "read", "whole")))


def _is_secret(facts: Facts) -> bool:
    data = facts.data
    return bool(data and secrets.held_back(facts.path, glimpse(data)))


def _access(step: Step, now: Facts) -> list[str]:
    there = now.fingerprint != paths.ABSENT
    mode = f"mode {f'{now.mode:o} -> ' * there}{step.mode}"
    owner = f"owner {f'{paths.owner_name(now.uid, now.gid)} -> ' * there}{step.owner}"
    return [mode] * bool(step.mode) + [owner] * bool(step.owner)


def _overridden(path: str, old: bytes | None) -> list[str]:
    folder, name = os.path.split(path)
    packaged = f"/lib/systemd/system/{name}"
    overrides = old is None and folder == "/etc/systemd/system" and os.path.lexists(packaged)
    return [f"systemd will use it in place of {packaged}."] * overrides


def _needs_root(step: Step, now: Facts, late: bool) -> bool:
    """Whether the user can't make that change, or can't take it back."""
    me, groups = os.geteuid(), (-1, os.getegid(), *os.getgroups())
    try:
        uid, gid = paths.ids(step.owner)
    except ZinoError:
        if late:  # A package may bring the account.
            return True
        raise
    if uid not in (-1, me) or gid not in groups:
        return True
    if now.fingerprint != paths.ABSENT and (
        {now.uid, *now.owners} != {me} or now.gid not in groups
    ):
        return True
    folder = paths.nearest_folder(step.path)
    only_access = step.do == "chmod" and now.kind != "absent"
    return not (only_access or os.access(folder, os.W_OK | os.X_OK))
