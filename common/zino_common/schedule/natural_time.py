"""Turns a time as people say it into `cron` or `at`. Small models get both of those wrong."""

import re
from datetime import date, datetime, time, timedelta

from zino_common.errors import brief
from zino_common.typed import Invalid

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_TIME = re.compile(r"(\d{1,2})(?:[:.](\d\d)(?::00)?)? ?(?:([ap])\.?m\.?)?")
_NAMED_TIMES = {"noon": "12:00", "midday": "12:00", "midnight": "0:00"}
_NAMED_DAYS = {r"\b(?:week|work) ?days?": "mon-fri", r"\bweekends?": "sat,sun", r" to | ?- ?": "-"}
_FILLERS = "every|each|on|and|the|of|day|month|monthly|week|weekly"
_DAY = rf"(?:{'|'.join(WEEKDAYS)})"


def cron(at: str, days: str) -> str:
    """Raises Invalid."""
    moment, said = _time(at), days.strip().lower()
    start = f"{moment.minute} {moment.hour}"
    if re.fullmatch(r"(?:every|each) ?day|daily|all|\*", said):
        return f"{start} * * *"
    for pattern, meaning in _NAMED_DAYS.items():
        said = re.sub(pattern, meaning, said)
    said = re.sub(rf"\b({_DAY})(?:[a-z]*days?|s|rs)?\b", r"\1", said)
    weekdays = re.findall(rf"\b{_DAY}(?:-{_DAY})?\b", said)
    of_month = re.findall(r"\b(\d{1,2})(?:st|nd|rd|th)\b", said.replace("first", "1st"))
    rest = re.sub(rf"\b(?:{_DAY}|\d+\w\w|first|{_FILLERS})\b", "", said)
    is_interval = re.fullmatch(r"(?:every|each) \d+\w\w day", said)
    if bool(weekdays) == bool(of_month) or is_interval or re.search(r"\w", rest):
        such = "'every day', 'weekdays', 'monday, thursday' or '15th'"
        raise Invalid(f"must be such as {such}, not {brief(days)}", ("days",))
    return f"{start} {','.join(of_month) or '*'} * {','.join(weekdays) or '*'}"


def once(at: str, day: str, now: datetime) -> str:
    """The next such moment after `now`. Raises Invalid."""
    moment, said = _time(at), day.strip().lower()
    week = [now.date() + timedelta(days) for days in range(8)]
    ahead = [each for each in week if datetime.combine(each, moment) > now.replace(tzinfo=None)]
    if named := re.fullmatch(rf"(?:on |next |this )?({_DAY})[a-z]*", said):
        chosen = next(each for each in ahead if WEEKDAYS[each.weekday()] == named[1])
    else:
        known = {"": ahead[0], "today": week[0], "tonight": week[0], "tomorrow": week[1]}
        chosen = known.get(said) or _date(said)
    return datetime.combine(chosen, moment).isoformat(" ", "minutes")


def _date(said: str) -> date:
    try:
        return date.fromisoformat(said)
    except ValueError:
        problem = f"must be today, tomorrow, a weekday or such as 2030-01-31, not {brief(said)}"
        raise Invalid(problem, ("day",)) from None


def _time(said: str) -> time:
    said = said.strip().lower()
    if found := _TIME.fullmatch(_NAMED_TIMES.get(said, said)):
        hour, minute = int(found[1]), int(found[2] or 0)
        if found[3] and hour <= 12:
            hour = hour % 12 + 12 * (found[3] == "p")
        if hour < 24 and minute < 60:
            return time(hour, minute)
    raise Invalid(f"must be such as 18:30 or 6:30 pm, not {brief(said)}", ("time",))
