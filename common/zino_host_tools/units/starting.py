"""The steps that follow a unit's mends, or all that it takes for one that is merely off."""

import os
import re

from . import findings, wishes
from .case import Case
from .findings import Finding
from .systemd import LOCAL

_AT_BOOT = r"boot|enabl"


def steps_for(case: Case, *, is_mended: bool) -> list[Finding]:
    """The last has no cause if it only starts or reloads the unit."""
    unit = case.unit
    if not unit.exists:
        return []
    found = _obstacles(case, has_cause=is_mended or bool(case.findings))
    is_changed = is_mended or bool(found) or any(each.units for each in case.findings)
    if unit.has_failed:
        # To restart a job is to run it again, and what it has half done may not bear that.
        is_job = unit["Type"] == "oneshot" or unit["Transient"] == "yes"
        action = "restart" if is_changed or case.is_named or not is_job else ""
    elif not unit.is_up:
        action = "start" if is_changed and (not _is_idle(case) or unit.is_masked) else ""
    else:
        action = _renewal(case) if is_mended or any(not each.steps for each in found) else ""
    return found + [Finding("", [findings.unit(unit.name, action)])] * bool(action)


def _is_idle(case: Case) -> bool:
    unit = case.unit
    return unit.kind == "service" and unit.runs_on_demand and unit["RemainAfterExit"] != "yes"


def _is_wanted(case: Case) -> bool:
    """Whether it is a fault that it is off."""
    unit = case.unit
    if unit.is_enabled:
        return True
    # Such as emergency.service, or sudo.service, which its package masks.
    is_systems = not unit.is_local and unit["UnitFileState"] in ("static", "masked")
    if is_systems and not (case.daemon.config or os.path.lexists(f"{LOCAL}/{unit.name}")):
        return False
    if case.daemon.role == "firewall" and not case.is_configured():
        return False  # As it comes, it flushes the rules of ufw and Docker.
    return case.is_named or (unit.kind == "timer" and wishes.expects_schedule(case.problem))


def _obstacles(case: Case, *, has_cause: bool) -> list[Finding]:
    unit, found = case.unit, list[Finding]()
    if unit.is_masked and _is_wanted(case):
        cause = "It is masked, so nothing can start it."
        found.append(Finding(cause, [findings.unit(unit.name, "unmask")]))
    if unit["NeedDaemonReload"] == "yes" and not has_cause and not unit.is_masked:
        step = findings.run("systemctl daemon-reload", "systemctl daemon-reload")
        found.append(Finding("Its file has changed, and systemd has not read it again.", [step]))
    is_off = unit["ActiveState"] == "inactive" and not unit.has_failed
    is_wanted = _is_wanted(case) and not _is_idle(case)
    is_unlinked = unit["UnitFileState"] == "disabled" or (unit.is_masked and unit.kind == "timer")
    is_unlinked |= any("[Install]" in step.get("new", "") for step in case.steps)
    should_last = unit.kind == "timer" or is_off or re.search(_AT_BOOT, case.problem)
    if is_wanted and is_unlinked and should_last:
        cause = "It is disabled, so it doesn't start at boot."
        found.append(Finding(cause, [findings.unit(unit.name, "enable")]))
    if is_wanted and is_off and not (has_cause or found):
        found.append(Finding("It is stopped, and no fault was found."))
    if not (has_cause or found) and (path := _newer_file(case)):
        found.append(Finding(f"{path} has changed since it was started."))
    return found


def _renewal(case: Case) -> str:
    """How a running unit comes by the changes, if it needs to be told."""
    unfelt = ("/etc/cron", "/etc/nftables.conf", "/etc/ufw")
    felt = [
        step
        for step in case.steps
        if step["do"] not in ("chmod", "unit") and not step.get("path", "").startswith(unfelt)
    ]
    if case.steps and not felt:
        return ""
    only_config = not any("/systemd/" in step.get("path", "") for step in case.steps)
    moves = any(re.search(r"(?i)listen|port", step.get("old", "")) for step in felt)
    # A database's file that is merely newer is no reason to cut its clients off.
    is_enough = case.daemon.role == "web" or (case.daemon.role == "database" and not case.steps)
    can_reload = case.unit["CanReload"] == "yes" and is_enough
    return "reload" if can_reload and only_config and not moves else "restart"


def _newer_file(case: Case) -> str | None:
    if not (case.is_named and case.problem) or case.unit["SubState"] != "running":
        return None
    certificates = (path for path in case.named_paths() if path.endswith((".pem", ".crt")))
    files = filter(os.path.exists, [*case.config_files(), *certificates])
    watched = (path for path in files if not path.startswith("/etc/cron"))
    return next((path for path in watched if os.stat(path).st_mtime > case.unit.loaded_at), None)
