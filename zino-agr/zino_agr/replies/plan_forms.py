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

_UNITS = "/etc/systemd/system"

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
        known = f"Choose from: {', '.join(suggested)}." if suggested else "Diagnose it first."
        raise ValueError(f"No such plan was suggested. {known}")
    plan = copy.deepcopy(suggested[letter])
    if step := plan.blank:
        if not (text := given.get("text", "").strip("\n")):
            raise ValueError(f"Plan {letter} has a blank. Give `text` for it.")
        key = "new" if step["do"] == "edit" else "content"
        start = step[key].partition(repairs.BLANK)[0]
        # A model that is not begun for writes the file from its start.
        text = text.strip() if key == "new" else text.removeprefix(start)
        step[key] = step[key].replace(repairs.BLANK, text)
    return plan.arguments


def _run_section(given: dict[str, str]) -> str:
    command = given["command"].replace("%", "%%")
    if re.search(r"[|<>;&*$]", command):  # systemd has no shell of its own.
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
        f"[Timer]\nOnCalendar={_calendar(given)}\nPersistent=true\n\n"
        "[Install]\nWantedBy=timers.target\n"
    )
    files = {f"{name}.service": service, f"{name}.timer": timer}
    return {"goal": f"Run {name} on a schedule", "steps": _steps(files)}


def _calendar(given: dict[str, str]) -> str:
    time, days = given.get("time", "").lower(), given.get("days", "daily").lower()
    if every := re.fullmatch(r"hourly|every (\d\d?)? ?(min|hour)\w*", time):
        count = every[1] or "1"
        return f"*:0/{count}" if every[2] == "min" else f"0/{count}:00"
    try:
        fields = natural_time.cron(time, re.sub("(?:every )?night(?:ly)?", "daily", days)).split()
    except Invalid as error:
        raise ValueError(str(error)) from None
    minute, hour, day, _, weekdays = fields
    weekdays = weekdays.title().replace("-", "..").strip("*")
    return f"{weekdays} *-*-{day} {hour:0>2}:{minute:0>2}".strip()
