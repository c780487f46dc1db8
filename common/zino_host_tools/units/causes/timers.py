"""Why something that should run on a schedule doesn't: its timer, or its line in cron's files."""

import os
import re
import stat
from collections.abc import Iterator

from ... import programs
from .. import findings, lookup, spelling, wishes
from ..case import BACKUP, PATH, Case, is_user
from ..findings import Finding, Line
from . import paths

_DAYS = ("Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat")
_WORDS = ("minutely", "hourly", "daily", "weekly", "monthly", "quarterly", "yearly", *_DAYS)
_CRON_TIME = r"(?:@[a-z]+|(?:[\d*][\w*,/-]*\s+){3}[\w*,/-]+\s+[\w*,/-]+)\s+"


def find(case: Case) -> Iterator[Finding]:
    if case.unit.kind == "timer":
        yield from _timer(case)
    elif ".timer" in case.unit["TriggeredBy"] and case.unit["SubState"] == "exited":
        for line in case.setting("RemainAfterExit"):
            cause = f"{line}: it stays active after its first run, so its timer can't start it."
            steps = case.draft.edit(line, "RemainAfterExit=no")
            yield Finding(cause, steps)
    elif case.unit.stem == "cron" and case.is_named:
        yield from _cron(case)


def _timer(case: Case) -> Iterator[Finding]:
    for line in case.setting("OnCalendar"):
        value = case.value(line)
        if not (said := _next_time(case, value)):
            cause = f"{line}: `{value}` is not a time that systemd reads"
            if right := next((each for each in _readings(value) if _next_time(case, each)), None):
                yield Finding(
                    f"{cause}; `{right}` is.", case.draft.edit(line, f"OnCalendar={right}")
                )
            else:
                yield Finding(f"{cause}. `*-*-* 02:30` is every day at 2:30.", line=line)
        elif said == "never" and not wishes.expects_schedule(case.problem):
            if case.is_named:
                yield Finding(f"{line}: `{value}` has passed. It may have been meant to run once.")
        elif said == "never":
            every_year = re.sub(r"\b\d{4}-\d\d-\d\d\b", "*-*-*", value)
            steps = case.draft.edit(line, f"OnCalendar={every_year}")
            yield Finding(f"{line}: `{value}` never comes again.", steps, line)
    lines = case.unit_lines()
    is_static = case.unit["UnitFileState"] == "static" and not case.setting("WantedBy")
    if lines and is_static and case.unit.is_local and not case.unit.is_up:
        step = case.draft.edit(lines[-1], f"{lines[-1].text}\n\n[Install]\nWantedBy=timers.target")
        yield Finding("It has no [Install] section, so it can't be enabled.", step)


def _next_time(case: Case, value: str) -> str:
    said = programs.run(["systemd-analyze", "calendar", "--", value], case.scope)
    found = re.search(r"Next elapse: (.*)", said.text)
    return found[1] if found and not said.status else ""


def _readings(value: str) -> Iterator[str]:
    """What someone who wrote this may have meant."""
    value = value.strip("\"'")
    yield value
    if len(fields := value.split()) == 5:
        minute, hour, day, month, weekday = (f.replace("-", "..") for f in fields)
        weekday = re.sub(r"\d", lambda n: _DAYS[int(n[0]) % 7], weekday).strip("*")
        time = f"{hour}:{minute}".replace("*/", "0/")
        yield f"{weekday} *-{month}-{day} {time}".strip()
    spelt = re.sub(
        "[A-Za-z]+",
        lambda w: w[0] if w[0] in _WORDS else [*spelling.nearest(w[0], _WORDS), w[0]][0],
        value,
    )
    yield spelt
    yield re.sub(r"(?<=[a-z])-(?=[A-Z])", "..", spelt)
    yield re.sub(r"^\*-\* |^\*-\*-\*-\* ", "*-*-* ", spelt)
    if clock := re.search(
        r"(?<![\d-])(\d\d?)(?:[:.h-](\d\d)(?::\d\d)? ?([ap]m)?| ?([ap]m))", spelt
    ):
        half = clock[3] or clock[4]
        hour = str(int(clock[1]) % 12 + 12 * (half == "pm") if half else int(clock[1]) % 24)
        days = ",".join(day for day in _DAYS if day in spelt.title())
        days = days or "Mon" * ("weekly" in spelt)
        if int(clock[1]) <= 24 and not re.search(r"month|year|\.\.", spelt):
            yield f"{days} *-*-* {hour:0>2}:{clock[2] or '00'}:00".strip()
    if re.fullmatch(r"every ?(?:day|night)|nightly", value):
        yield "daily"
    if every := re.fullmatch(r"(?:every |\*/)(\d+) ?min\w*", value):
        yield f"*:0/{every[1]}"


def jobs_named(case: Case) -> list[str]:
    """cron's files whose name, or whose command, has one of the user's words."""
    words = {word.rstrip("s") for word in lookup.words_of(case.problem)} - {"cron", "etc", "root"}

    def is_named(path: str) -> bool:
        lines = case.draft.lines(path) if "/cron.d/" in path else []
        text = " ".join([os.path.basename(path), *(line.code for line in lines)])
        return any(word.rstrip("s") in words for word in re.findall(r"[a-z0-9]+", text.lower()))

    return [path for path in _cron_files() if is_named(path)]


def _cron_files() -> list[str]:
    folders = [f"/etc/cron.{name}" for name in ("d", "hourly", "daily", "weekly", "monthly")]
    files = [f"{top}/{name}" for top in filter(os.path.isdir, folders) for name in os.listdir(top)]
    return sorted(path for path in files if not re.search(r"/\.|\.dpkg-|~$", path))


def _cron(case: Case) -> Iterator[Finding]:
    """cron passes over these in silence, or with a line in its log."""
    named = jobs_named(case)
    for path in named or _cron_files():
        if BACKUP.search(path) or not (lines := case.draft.lines(path)):
            continue
        # A dot in its name, or no x bit, is also how people turn a job off.
        wanted = path in named
        folder, name = os.path.split(path)
        status, is_table = os.stat(path), folder == "/etc/cron.d"
        mode = stat.S_IMODE(status.st_mode)
        if is_table and (status.st_uid or mode & 0o022):
            cause = f"cron ignores {path}, as it isn't root's alone to write."
            yield Finding(cause, [findings.chmod(path, mode=mode & 0o644, owner="root")])
        elif not is_table and not mode & 0o100:
            cause = f"cron skips {path}, as it is not executable."
            yield Finding(cause, [findings.chmod(path, mode=mode | (mode & 0o444) >> 2)] * wanted)
        if is_table and not (case.draft.text(path) or "").endswith("\n"):
            cause = f"cron ignores {path}, as its last line has no line end."
            yield Finding(cause, case.draft.edit(lines[-1], f"{lines[-1].text}\n"))
        if is_table and not case.is_as_shipped(path):
            for line in case.draft.lines(path):
                yield from _job(case, line)
        plain = f"{folder}/{re.sub(r'[^A-Za-z0-9_-]', '-', name.rpartition('.')[0])}"
        if "." in name and not os.path.exists(plain) and re.fullmatch(r"[\w.-]+", name):
            step = findings.run(f"mv {path} {plain}", f"mv {plain} {path}")
            yield Finding(f"cron ignores {path}, as its name has a dot.", [step] * wanted)


def _job(case: Case, line: Line) -> Iterator[Finding]:
    if not line.code or re.match(r"\w+\s*=", line.code):
        return
    if not (job := re.match(rf"({_CRON_TIME})(\S+)\s*(\S*)", line.code)):
        yield Finding(f"{line} doesn't begin with five fields of time.", line=line)
    elif "/" in job[2]:
        step = case.draft.edit(line, line.text.replace(job[1], f"{job[1]}root ", 1))
        yield Finding(f"{line} names no user. This makes it root.", step)
    elif not is_user(job[2]):
        yield Finding(f"{line}: there is no user `{job[2]}`.", line=line)
    elif PATH.fullmatch(job[3]):
        yield from paths.check(case, job[3], "program", line)
    if job and re.search(r"\+%", line.code):
        step = case.draft.edit(line, re.sub(r"(?<!\\)%", r"\\%", line.text))
        yield Finding(f"{line}: cron ends a command at a `%` without a backslash.", step)
