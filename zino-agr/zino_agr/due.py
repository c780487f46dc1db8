"""Says when a small model's next reply can only be a call, and to what.

Told so in words alone, it guesses, apologises or explains how the user could do it.
"""

from zino_common import ops
from zino_common.ops import Due
from zino_common.prompt import Shortcut
from zino_common.record import Call, Result

from . import mending, wording
from .outcomes import (
    CODE,
    NO_FILES,
    Outcome,
    has_changed_a_file,
    outcomes,
    sent_back_for,
    was_refused,
)

MAX_RETRIES = 2
MAX_STEPS = 3
"""After so many calls, a model that hasn't done the last step may say why."""

_IN_SANDBOX = (*CODE, "write", "edit", "read", "glob", "grep")
_LOOKING = ("disk_use", "host_status", "host_read", "journal", "unit_status", "packages")
_FOR_KIND = {
    "schedule": ("job",),
    "remember": ("memory_save", "note", "rule"),
    "write": (*CODE, "write", "edit"),
    "run": CODE,
    "host fact": _LOOKING,
    "attachment": (*CODE, "grep"),
    "figure": ("python",),
    "unseen": ("read", "bash", "glob", "grep", "host_read"),
}


def calls(task: ops.RunAgent) -> list[Due]:
    """Each names a shortcut. None of them leaves the sandbox unless the user has asked."""
    if not task.shortcuts or was_refused(done := outcomes(task.steps)):
        return []
    wanted = mending.next_calls(task, done) if _is_mending(task, done) else _of_jobs(task, done)
    return [
        Due(shortcut.name, due.choices | _about_attachments(task, shortcut))
        for due in wanted or map(Due, _tools(task, done))
        for shortcut in task.shortcuts
        if shortcut.tool == due.name
        and (task.attachments or not shortcut.for_logs)
        and all(value in due.choices.get(key, [value]) for key, value in shortcut.fixed.items())
    ]


def _about_attachments(task: ops.RunAgent, shortcut: Shortcut) -> dict[str, list[str]]:
    """It mistakes their paths, and fills in an optional pattern with any word that it has seen."""
    if not (shortcut.for_logs and task.attachments):
        return {}
    choices = {"path": [each.path for each in task.attachments]}
    if "pattern" in shortcut.fixed:
        choices["pattern"] = ["", *wording.filters_in(task.request)]
    return choices


def _of_jobs(task: ops.RunAgent, done: list[Outcome]) -> list[Due]:
    """To remove one, it must see their names first."""
    if not any(deed.kind == "cancel" for deed in wording.asked_for(task.request)):
        return []
    match done:
        case []:
            return [Due("job", {"action": ["list"]})]
        case [(Call(name="job"), Result(ok=True, text=text))]:
            names = [line.partition(",")[0] for line in text.splitlines() if ", next run" in line]
            return [Due("job", {"action": ["remove"], "name": names})] if names else []
    return []


def _is_mending(task: ops.RunAgent, done: list[Outcome]) -> bool:
    failures = sum(not result.ok for _, result in done)
    if failures > MAX_RETRIES or any(call.name not in _IN_SANDBOX for call, _ in done):
        return False
    if any(each.is_long and each.is_table for each in task.attachments):
        return False
    return wording.asks_to_mend(task.request) and not has_changed_a_file(done)


def _tools(task: ops.RunAgent, done: list[Outcome]) -> tuple[str, ...]:
    if not task.steps:
        return _first(task)
    last, kind = task.steps[-1], sent_back_for(task.steps[-1])
    if kind == "failure" or (isinstance(last, Result) and not last.ok):
        return _retry(done, insist=kind is not None)
    if isinstance(last, Result) and len(done) < MAX_STEPS and _has_yet_to_save(task, done):
        return ("python",) if done[-1][0].name == "python" else _IN_SANDBOX
    return _FOR_KIND.get(kind or "", ())


def _first(task: ops.RunAgent) -> tuple[str, ...]:
    request, asked = task.request, {deed.kind for deed in wording.asked_for(task.request)}
    if kinds := [kind for kind in ("schedule", "remember") if kind in asked]:
        # Anything more that the message asks may have to come first.
        return _FOR_KIND[kinds[0]] + (_IN_SANDBOX + _LOOKING if wording.has_steps(request) else ())
    if wording.asks_for_program(request):
        return ("write",)
    if asked == {"run"} or (task.attachments and "run" in asked):
        return CODE
    if long := [each for each in task.attachments if each.is_long]:
        # Of lines that aren't a table, it writes regular expressions, and gets them wrong.
        by_line = not asked and all(each.is_log for each in long)
        return ("grep",) if by_line and not wording.asks_for_sum(request) else ("python",)
    if wording.asks_about_host(request) and not task.attachments:
        return _LOOKING
    if wording.asks_to_calculate(request) or (task.attachments and wording.file_to_save(request)):
        return ("python",)
    return ("memory_search",) if wording.asks_to_recall(request) and not task.attachments else ()


def _has_yet_to_save(task: ops.RunAgent, done: list[Outcome]) -> bool:
    name = wording.file_to_save(task.request)
    return bool(name) and not any(name in str(call.arguments) for call, r in done if r.ok)


def _retry(done: list[Outcome], *, insist: bool) -> tuple[str, ...]:
    failed: list[Call] = [call for call, result in done if not result.ok]
    call, result = done[-1]
    if result.ok or (len(failed) > MAX_RETRIES and not insist):
        return ()
    if call.name not in _IN_SANDBOX:
        return ((call.name,) if call.name else _IN_SANDBOX + _LOOKING) if call.problem else ()
    if NO_FILES in result.text:
        return ()
    # One that has just made the same call twice will make it again, if it can.
    if sum((each.name, each.arguments) == (call.name, call.arguments) for each in failed) > 1:
        return tuple(tool for tool in _IN_SANDBOX + _LOOKING if tool != call.name)
    return ("python",) if call.name == "python" else _IN_SANDBOX + _LOOKING
