"""systemd's timers: when each ran and will run, and how its last run ended."""

import json
import re
import time

from .. import programs
from ..query import Scope, first

_SYSTEMCTL = ["systemctl", "--no-pager", "--no-ask-password"]
_PROPERTIES = (
    "Id,LoadState,ActiveState,UnitFileState,Unit,TimersCalendar,TimersMonotonic,Result,"
    "ExecMainStatus,ExecMainStartTimestampMonotonic,ConditionResult,ConditionTimestampMonotonic"
)
_SHOWN = 40
_NEVER = 2**63


def show(name: str, scope: Scope) -> str:
    stem = name.removesuffix(".timer").removesuffix(".service")
    pattern = f"{stem if '*' in stem else f'*{stem}*'}.timer"
    times = {row["unit"]: row for row in _rows("list-timers", pattern, scope)}
    # One that is neither started nor enabled isn't loaded, and is often the one that is sought.
    files = (str(row["unit_file"]) for row in _rows("list-unit-files", pattern, scope))
    names = sorted({*map(str, times), *(each for each in files if "@." not in each)})
    timers = _shown(names, scope)
    services = _shown([each["Unit"] for each in timers.values() if each.get("Unit")], scope)
    lines = [
        _line(timer, times.get(unit, {}), services.get(timer.get("Unit", ""), {}))
        for unit, timer in timers.items()
    ]
    lines.sort(key=lambda line: ("FAILED" not in line, "NOT " not in line))
    return "\n".join(first(lines, _SHOWN)) or "No timer matches."


def _rows(verb: str, pattern: str, scope: Scope) -> list[dict[str, object]]:
    command = [*_SYSTEMCTL, verb, "--all", "--output=json", "--", pattern]
    ran = programs.run(command, scope)
    # With no match, list-unit-files fails.
    rows: list[dict[str, object]] = json.loads(ran.text if ran.text[:1] == "[" else ran.checked())
    return rows


def _shown(units: list[str], scope: Scope) -> dict[str, dict[str, str]]:
    command = [*_SYSTEMCTL, "show", f"--property={_PROPERTIES}", "--", *units]
    blocks = programs.run(command, scope).checked().split("\n\n") if units else []
    return {facts["Id"]: facts for facts in map(_facts, blocks) if "Id" in facts}


def _facts(block: str) -> dict[str, str]:
    facts = dict(line.partition("=")[::2] for line in block.splitlines())
    schedules = re.findall(r"(?m)^Timers\w+=\{ (.*?) ;", block)
    return facts | {"Schedule": " and ".join(schedules).replace("USec=", "Sec=")}


def _line(timer: dict[str, str], times: dict[str, object], service: dict[str, str]) -> str:
    parts = ["active" if timer["ActiveState"] == "active" else "NOT active"]
    parts += [timer["UnitFileState"]] * bool(timer.get("UnitFileState"))
    parts += ["its condition is not met"] * _is_skipped(timer)
    if timer["LoadState"] not in ("loaded", "masked"):
        parts.append(f"FAILED to load ({timer['LoadState']})")
    parts += [timer["Schedule"]] * bool(timer["Schedule"])
    parts += [f"next {_when(times.get('next'))}", f"last {_when(times.get('last'))}"]
    if service:
        parts.append(f"{service['Id']} {_result(service)}")
    return f"{timer['Id']}: {', '.join(parts)}"


def _when(microseconds: object) -> str:
    if isinstance(microseconds, int) and 0 < microseconds < _NEVER:
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(microseconds / 1e6))
    return "never"


def _is_skipped(unit: dict[str, str]) -> bool:
    return unit.get("ConditionResult") == "no" and unit.get("ConditionTimestampMonotonic") != "0"


def _result(service: dict[str, str]) -> str:
    if service["LoadState"] != "loaded":
        return f"FAILED to load ({service['LoadState']})"
    if service["ActiveState"] in ("active", "activating"):
        return "is running"
    if service.get("Result", "success") != "success":
        return f"FAILED ({service['Result']}, status {service.get('ExecMainStatus')})"
    if _is_skipped(service):
        return "was skipped, as a condition is not met"
    ran = service.get("ExecMainStartTimestampMonotonic", "0") != "0"
    return "succeeded" if ran else "has not run since boot"
