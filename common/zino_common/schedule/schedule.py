"""When a job is due. All times are seconds since the epoch."""

import contextlib
import math
import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, Literal

from zino_common.api import JobDefinition
from zino_common.errors import brief
from zino_common.typed import Invalid

from . import cron_fields, natural_time

MAX_COUNTED = 100_000

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_PART = r"(\d{1,9}) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?) ?"
_LONGEST_SHIFT = 3 * 3600
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


@dataclass
class Overdue:
    """The times of a schedule from `due` up to `now`, and the one after them."""

    count: int
    last: float
    next: float | None


@dataclass
class _Once:
    at: float

    def first(self, now: float) -> float:
        return self.at

    def overdue(self, due: float, now: float) -> Overdue:
        return Overdue(1, due, None)


@dataclass
class _Interval:
    seconds: int

    def first(self, now: float) -> float:
        return now + self.seconds

    def overdue(self, due: float, now: float) -> Overdue:
        more = math.floor((now - due) / self.seconds)
        return Overdue(more + 1, due + more * self.seconds, due + (more + 1) * self.seconds)


@dataclass
class _Cron:
    """croniter only lists times on the wall clock, as its versions differ on changes of it.

    A time that the clock skips comes as much later. One that it repeats counts once, unless the
    job runs in every hour.
    """

    alternatives: list[list[str]]
    zone: tzinfo | None

    def first(self, now: float) -> float:
        from croniter import CroniterBadDateError

        *by_date, last = self.alternatives
        found = [self._first(last, now)]
        with contextlib.suppress(CroniterBadDateError):  # Then it has only its weekdays.
            found += [self._first(fields, now) for fields in by_date]
        return min(found)

    def _first(self, fields: list[str], now: float) -> float:
        from croniter import croniter

        walls = croniter(" ".join(fields), self._wall(now) - self._shift_near(now))
        found: list[float] = []
        end = datetime.max
        while (wall := walls.get_next(datetime)) <= end:
            found += [instant for instant in self._instants(wall) if instant > now]
            if found and end == datetime.max:
                end = wall + self._shift_near(found[0])
                if end == wall:
                    break
        return min(found)

    def overdue(self, due: float, now: float) -> Overdue:
        count = 1
        while (following := self.first(due if count < MAX_COUNTED else now)) <= now:
            count, due = count + 1, following
        return Overdue(count, due, following)

    def _wall(self, instant: float) -> datetime:
        return datetime.fromtimestamp(int(instant), self.zone).replace(tzinfo=None, fold=0)

    def _shift_near(self, instant: float) -> timedelta:
        passed = self._wall(instant + _LONGEST_SHIFT) - self._wall(instant - _LONGEST_SHIFT)
        return abs(passed - timedelta(seconds=2 * _LONGEST_SHIFT))

    def _instants(self, wall: datetime) -> list[float]:
        first, second = (wall.replace(tzinfo=self.zone, fold=fold).timestamp() for fold in (0, 1))
        hourly = self.alternatives[0][1] == "*"
        return [first, second] if hourly and second > first else [first]


Schedule = _Once | _Interval | _Cron


def of(definition: JobDefinition) -> Schedule | None:
    """None for a job that runs only on demand. Raises Invalid."""
    given = [key for key in ("cron", "every", "at") if getattr(definition, key)]
    if len(given) > 1:
        raise Invalid(f"can't go with `{given[0]}`; keep one of the two", (given[1],))
    zone = _zone(definition.timezone) if definition.timezone else None
    if definition.cron:
        return _cron(definition.cron, zone)
    if definition.every:
        return _interval(definition.every)
    return _once(definition.at, zone) if definition.at else None


@dataclass
class Passed:
    """Times of a schedule that have come, and what becomes of them."""

    fate: Literal["missed", "skipped", "run"]
    first: float
    count: int = 1


def first_due(definition: JobDefinition) -> float | None:
    plan = of(definition)
    return plan.first(time.time()) if plan else None


def passed(
    definition: JobDefinition, due: float, since: float, now: float, grace: float
) -> tuple[list[Passed], float | None]:
    """Those from `due` to `now`, and the time after them.

    The latest is run, however late, unless it passed over `grace` before the job was in force.
    """
    plan = of(definition)
    assert plan
    away, overdue = overdue_across(plan, due, since, now)
    in_time = definition.catch_up or overdue.last >= since - grace
    passed_over, times = overdue.count - in_time, []
    if missed := min(away.count, passed_over):
        times.append(Passed("missed", due, missed))
    if away.next is not None and passed_over > missed:
        times.append(Passed("skipped", away.next, passed_over - missed))
    return times + [Passed("run", overdue.last)] * in_time, overdue.next


def overdue_across(plan: Schedule, due: float, split: float, now: float) -> tuple[Overdue, Overdue]:
    """The times from `due` up to `split`, and those from `due` up to `now`."""
    early = plan.overdue(due, split) if due <= split else Overdue(0, due, due)
    if early.next is None or early.next > now:
        return early, early
    late = plan.overdue(early.next, now)
    return early, Overdue(early.count + late.count, late.last, late.next)


def from_words(given: dict[str, Any]) -> dict[str, str]:
    """The `cron` or `at` that the `job` tool's `after` or `time` stands for. Raises Invalid."""
    if not (given.get("after") or given.get("time")):
        return {}
    first, *others = (key for key in ("after", "time", "cron", "every", "at") if given.get(key))
    if others:
        raise Invalid(f"can't go with `{others[0]}`; keep one of the two", (first,))
    if first == "after":
        moment = datetime.now(UTC) + timedelta(seconds=_interval(given[first], first).seconds)
        return {"at": moment.astimezone().isoformat(" ", "seconds")}
    if given.get("days"):
        return {"cron": natural_time.cron(given["time"], given["days"])}
    now = datetime.now(_zone(given["timezone"]) if given.get("timezone") else None)
    return {"at": natural_time.once(given["time"], given.get("day", ""), now)}


def _zone(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo

    try:
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        problem = f"{brief(name)} is no time zone that tzdata knows, such as Europe/Berlin"
        raise Invalid(problem, ("timezone",)) from None


def _cron(text: str, zone: tzinfo | None) -> _Cron:
    problem = "must be five fields (minute, hour, day, month, weekday), such as '30 7 * * mon-fri'"
    try:
        cron = _Cron(cron_fields.alternatives(_NICKNAMES.get(text.strip().lower(), text)), zone)
        cron.first(datetime.now().timestamp())
        return cron
    except (ValueError, LookupError, ArithmeticError) as error:
        if type(error).__name__ == "CroniterBadDateError":
            problem = "must name a day that exists"
    raise Invalid(f"{problem}, not {brief(text)}", ("cron",))


def _interval(text: str, key: str = "every") -> _Interval:
    if re.fullmatch(f"(?:{_PART})+", text):
        seconds = sum(int(n) * _UNITS[unit[0]] for n, unit in re.findall(_PART, text))
        if 1 <= seconds <= 366 * _UNITS["d"]:
            return _Interval(seconds)
    raise Invalid(f"must be from 1s to 366d, such as 15m or 1h30m, not {brief(text)}", (key,))


def _once(text: str, zone: tzinfo | None) -> _Once:
    try:
        moment = datetime.fromisoformat(text.strip())
        return _Once(moment.replace(tzinfo=moment.tzinfo or zone).timestamp())
    except (ValueError, OverflowError):
        problem = f"must be a date and time, such as '2030-01-31 09:00', not {brief(text)}"
        raise Invalid(problem, ("at",)) from None
