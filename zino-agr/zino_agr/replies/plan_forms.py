"""Makes a `host_plan` from the few flat arguments that a small model can write."""

import copy
import re
from typing import Any

from zino_common.prompt import repairs
from zino_common.prompt.parts import PlanForm
from zino_common.schedule import natural_time
from zino_common.typed import Invalid

NONE = "none"
DECLINED = "No plan was chosen, so nothing was changed. Tell the user what was found."
UNDIAGNOSED = "There is no plan to apply. Only a diagnosis gives one."

_UNITS = "/etc/systemd/system"
_DAILY = "*-*-*"
_LOOSE_DAYS = {
    r"(?:every |each )?(?:night|morning|evening)|nightly": "daily",
    r"weekly|(?:every|each) week": "monday",
    r"monthly|(?:every|each) month": "1st",
}

Plan = dict[str, Any]


def built(form: PlanForm, given: dict[str, Any], suggested: dict[str, repairs.Suggestion]) -> Plan:
    """Raises ValueError, with what the model is to be told."""
    texts = {name: str(value) for name, value in given.items() if value not in (None, "")}
    if form == "suggested":
        return _suggested(texts, suggested)
    for name in ("name", "command"):
        if name not in texts:
            raise ValueError(f"`{name}` is missing.")
    if not all(text.isprintable() for text in texts.values()):
        raise ValueError("Each argument must be one line.")
    words = re.findall(r"\w+", re.sub(r"\.(?:service|timer)$", "", texts["name"]), re.ASCII)
    name = "-".join(words) or "local"
    return _service(name, texts) if form == "service" else _timer(name, texts)


def _suggested(given: dict[str, str], suggested: dict[str, repairs.Suggestion]) -> Plan:
    if (letter := given.get("plan", "")) not in suggested:
        known = f"No such plan was suggested. Choose from: {', '.join(suggested)}."
        raise ValueError(known if suggested else UNDIAGNOSED)
    plan = copy.deepcopy(suggested[letter])
    if step := plan.blank:
        if not (text := given.get("text", "").strip("\n")) or repairs.BLANK in text:
            raise ValueError(f"Plan {letter} has a blank. Give `text` for it.")
        if step["do"] == "edit":
            step["new"] = step["new"].replace(repairs.BLANK, text.strip())
        else:
            step["content"] = f"{text}\n"
    return plan.arguments


def _run_section(given: dict[str, str]) -> str:
    command = given["command"].replace("%", "%%")
    if re.match(r"[.~]|\w[\w.-]*/", command):
        raise ValueError("`command` must begin with the program's full path.")
    if re.search(r"[|<>;&*$]|^\w+=", command):  # systemd has no shell of its own.
        command = '/bin/sh -c "{}"'.format(re.sub(r'["\\]', r"\\\g<0>", command).replace("$", "$$"))
    user = given.get("user", "root")
    return f"ExecStart={command}\n" + f"User={user}\n" * (user != "root")


def _steps(files: dict[str, str]) -> list[dict[str, str]]:
    """The last of the units is enabled and started."""
    *_, unit = files
    return [
        *({"do": "write", "path": f"{_UNITS}/{n}", "content": text} for n, text in files.items()),
        *({"do": "unit", "name": unit, "action": action} for action in ("enable", "start")),
    ]


def _service(name: str, given: dict[str, str]) -> Plan:
    text = (
        f"[Unit]\nDescription={name}\nAfter=network.target\n\n"
        f"[Service]\nType=exec\n{_run_section(given)}Restart=on-failure\n\n"
        "[Install]\nWantedBy=multi-user.target\n"
    )
    return {"goal": f"Run {name} as a service", "steps": _steps({f"{name}.service": text})}


def _timer(name: str, given: dict[str, str]) -> Plan:
    service = f"[Unit]\nDescription={name}\n\n[Service]\nType=oneshot\n{_run_section(given)}"
    timer = (
        f"[Unit]\nDescription=Runs {name}\n\n"
        f"[Timer]\n{_schedule(given)}\n\n"
        "[Install]\nWantedBy=timers.target\n"
    )
    files = {f"{name}.service": service, f"{name}.timer": timer}
    return {"goal": f"Run {name} on a schedule", "steps": _steps(files)}


def _schedule(given: dict[str, str]) -> str:
    time, days = given.get("time", "").lower(), given.get("days", "daily").lower()
    every = re.fullmatch(r"hourly|every ([1-9]\d{0,3})? ?(min|hour)\w*", time)
    if not every:
        on, at = _calendar(time, days)
        return f"OnCalendar={on} {at}\nPersistent=true"
    count, unit, (on, _) = int(every[1] or 1), every[2] or "hour", _calendar("0:00", days)
    minutes = count if unit == "min" else count * 60
    if minutes < 60 and 60 % minutes == 0:
        return f"OnCalendar={on} *:0/{minutes}"
    if minutes % 60 == 0 and 24 * 60 % minutes == 0:
        return f"OnCalendar={on} {','.join(map(str, range(0, 24, minutes // 60)))}:00"
    if on != _DAILY:
        raise ValueError("On certain days, the interval must divide an hour or a day evenly.")
    return f"OnActiveSec={minutes}min\nOnUnitActiveSec={minutes}min"


def _calendar(time: str, days: str) -> tuple[str, str]:
    """The days and the time, as systemd writes them."""
    days = re.sub(r"(?<=day)(s?) (?:night|morning|evening)s?", r"\1", days)
    days = next((meant for words, meant in _LOOSE_DAYS.items() if re.fullmatch(words, days)), days)
    try:
        minute, hour, day, _, weekdays = natural_time.cron(time, days).split()
    except Invalid as error:
        raise ValueError(str(error)) from None
    # Its weeks begin on Monday, and a range can't go past their end.
    weekdays = re.sub(r"(\w+)-(\w+)", lambda found: _days_between(*found.groups()), weekdays)
    return f"{weekdays.title().strip('*')} *-*-{day}".strip(), f"{hour:0>2}:{minute:0>2}"


def _days_between(first: str, last: str) -> str:
    week = natural_time.WEEKDAYS * 2
    start = week.index(first)
    return ",".join(week[start : week.index(last, start) + 1])
