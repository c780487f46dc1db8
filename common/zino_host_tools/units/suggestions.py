"""Makes plans of diagnoses."""

import re
import shlex

from zino_common.prompt import repairs

from . import findings
from .diagnosis import Diagnosis
from .findings import Step

_RESTART = ("systemctl", "restart")
_CAN_BE_DROPPED = re.compile(r"unknown|unrecognized|bad (?:option|directive)|invalid command", re.I)


def for_group(group: list[Diagnosis]) -> list[repairs.Suggestion]:
    """For units that belong together, the least drastic first."""
    useful = [each for each in group if each.is_settled or each.faulty]
    has_mends = any(each.case.steps or each.faulty for each in useful)
    if not has_mends and not all(each.is_settled and not _is_open(each) for each in group):
        return []  # Starting it again would not help.
    faulty = next((each for each in useful if each.faulty), None)
    if not (faulty and faulty.faulty):
        return _plan(useful, [])
    line, draft = faulty.faulty, faulty.case.draft
    if line.path in faulty.case.scripts() or re.match(r"Exec|[\d*@]", line.code):
        return []  # No test could show that a command which a model makes up is harmless.
    edits = [draft.edit(line, line.indent + repairs.BLANK)]
    # A setting of sshd's that is dropped leaves a default that may be laxer.
    is_loose = not re.search(r"[{}<>]", line.code) and faulty.case.unit.stem != "ssh"
    if is_loose and any(map(_CAN_BE_DROPPED.search, faulty.case.messages)):
        edits.append(draft.edit(line, f"{line.indent}# {line.text.lstrip()}"))
    return [plan for edit in edits if edit for plan in _plan(useful, edit)]


def _is_open(found: Diagnosis) -> bool:
    return any(not (each.steps or each.units) for each in found.case.findings)


def _plan(group: list[Diagnosis], edit: list[Step]) -> list[repairs.Suggestion]:
    """What another unit needs comes first in the group, and so is started first."""
    steps = [step for each in group for step in each.case.steps] + edit
    steps += [step for each in group for finding in each.starting for step in finding.steps]
    steps = [step for at, step in enumerate(steps) if step not in steps[:at]]
    changed = [each for each in group if each.case.steps or each.faulty or each.starting]
    names = " and ".join(each.case.title for each in changed[-2:])
    tested = (each for each in changed if each.first and (each.case.steps or each.faulty))
    tests = dict.fromkeys(each.case.test for each in tested if "--debug" not in each.case.test)
    verb = "Set up" if any(each.case.is_new for each in changed) else "Repair"
    if all(step["do"] == "run" for step in steps):  # No other step shows that it takes root.
        steps = [findings.through_sudo(step) for step in steps]
    arguments = {"goal": f"{verb} {names}", "steps": steps}
    if tests:
        arguments["check"] = " && ".join(tests)
    # New settings and a model's own line are untested, and must not stop a unit that is running.
    for unit in (each.case.unit for each in changed if tests and (each.case.is_new or each.faulty)):
        if unit.is_up and steps[-1] == findings.unit(unit.name, "restart"):
            arguments |= {"steps": steps[:-1], "reload": shlex.join([*_RESTART, unit.name])}
    return [repairs.Suggestion(arguments)] if steps else []
