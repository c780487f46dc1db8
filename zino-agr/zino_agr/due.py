"""Says when a small model's next reply can only be a call, and to what.

Told so in words alone, it guesses, apologises or explains how the user could do it.
"""

from zino_common import ops
from zino_common.record import Call, Result

from . import wording
from .outcomes import CODE, Outcome, has_changed_a_file, outcomes, sent_back_for, was_refused

MAX_RETRIES = 2
MAX_READS = 3
"""Before a change that was asked for."""

_WRITING = ("write", "edit")
_IN_SANDBOX = (*CODE, *_WRITING, "read", "glob", "grep")
_READING = ("read", "bash", "glob", "grep", "host_read")
_LOOKING = ("disk_use", "host_status", "host_read", "journal", "unit_status", "packages")
_FOR_KIND = {
    "schedule": ("job",),
    "remember": ("memory_save", "note", "rule"),
    "write": (*CODE, *_WRITING),
    "run": CODE,
    "host fact": _LOOKING,
    "attachment": CODE,
    "figure": CODE,
    "unseen": _READING,
}


def calls(task: ops.RunAgent) -> list[str]:
    """The names of the shortcuts. None of them leaves the sandbox unless the user has asked."""
    tools = _tools(task) if task.shortcuts else ()
    return [shortcut.name for shortcut in task.shortcuts if shortcut.tool in tools]


def _tools(task: ops.RunAgent) -> tuple[str, ...]:
    if not task.steps:
        return _first(task)
    if was_refused(done := outcomes(task.steps)):
        return ()
    last, kind = task.steps[-1], sent_back_for(task.steps[-1])
    if kind == "failure" or (isinstance(last, Result) and not last.ok):
        return _retry(done, insist=kind is not None)
    mending = wording.asks_to_mend(task.request) and not has_changed_a_file(done)
    if mending and (kind == "write" or isinstance(last, Result)):
        return _mending(task, done)
    return _FOR_KIND.get(kind or "", ())


def _first(task: ops.RunAgent) -> tuple[str, ...]:
    request, asked = task.request, {deed.kind for deed in wording.asked_for(task.request)}
    if kinds := [kind for kind in ("schedule", "remember") if kind in asked]:
        # Anything more that the message asks may have to come first.
        return _FOR_KIND[kinds[0]] + (_IN_SANDBOX + _LOOKING if wording.has_steps(request) else ())
    is_long = any(attachment.is_long for attachment in task.attachments)
    if wording.asks_to_mend(request):
        return _WRITING if task.attachments and not is_long else ("read", "host_read")
    if wording.asks_for_program(request):
        return ("write",)
    if task.attachments:
        return CODE if is_long or asked == {"run"} else ()
    return _LOOKING if wording.asks_about_host(request) else ()


def _mending(task: ops.RunAgent, done: list[Outcome]) -> tuple[str, ...]:
    if any(call.name not in _IN_SANDBOX for call, _ in done):
        return ()
    read = [str(call.arguments.get("path")) for call, result in done if result.ok]
    named = wording.files_in(task.request)
    has_read_all = named and all(any(path.endswith(name) for path in read) for name in named)
    return _WRITING if has_read_all or len(read) >= MAX_READS else (*_WRITING, "read")


def _retry(done: list[Outcome], *, insist: bool) -> tuple[str, ...]:
    failed: list[Call] = [call for call, result in done if not result.ok]
    call, result = done[-1]
    if result.ok or (len(failed) > MAX_RETRIES and not insist):
        return ()
    if call.name not in _IN_SANDBOX:
        return ((call.name,) if call.name else _IN_SANDBOX + _LOOKING) if call.problem else ()
    # One that has just made the same call twice will make it again, if it can.
    tries = sum((each.name, each.arguments) == (call.name, call.arguments) for each in failed)
    return tuple(tool for tool in _IN_SANDBOX + _LOOKING if tries == 1 or tool != call.name)
