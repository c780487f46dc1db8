"""Says when a small model's next reply can only be a call, and to what.

Told so in words alone, it guesses, apologises or explains how the user could do it.
"""

from zino_common.ops import RequiredCall
from zino_common.prompt.attachments import before_paste
from zino_common.prompt.parts import Intent, Shortcut, suited
from zino_common.prompt.record import Call, Result

from ..requests import intent_checks, questions
from ..requests.mentions import stems
from ..task import (
    CODE,
    NO_FILES,
    Outcome,
    Task,
    edits_made,
    has_run_as_asked,
    has_written,
    outcomes,
    sent_back_for,
    was_refused,
)
from . import edit_steps, job_answers, listed_actions, prefill, prefill_edit, repair_steps

MAX_RETRIES = 2
MAX_STEPS = 3
"""After so many calls, a model that hasn't done the last step may say why."""

_IN_SANDBOX = (*CODE, "write", "edit", "read", "glob", "grep")
_LOOKING = ("disk_use", "host_status", "host_read", "journal", "unit_status", "packages")
_IN_ANY_JOB = {"remi", "job", "next", "run", "mess", "utc"}
Tools = tuple[str | RequiredCall, ...]
_FOR_KIND: dict[str, Tools] = {
    "schedule": (RequiredCall("job", {"action": ["add"]}),),
    "remember": ("memory_save", "note", "rule"),
    "forget": ("memory_forget",),
    "recall": ("memory_search",),
    "promise": ("memory_save", "rule"),
    "write": (*CODE, "write", "edit"),
    "run": CODE,
    "host fact": _LOOKING,
    "attachment": ("python", "grep", "read"),
    "figure": ("python",),
    "unseen": ("read", "bash", "glob", "grep", "host_read"),
}
_FOR_INTENT: dict[Intent | None, Tools] = {
    "calculate": ("python",),
    "machine": _LOOKING,
    "look": ("read", "glob", "grep", "bash"),
    "jobs": (RequiredCall("job", {"action": ["list"]}),),
    "recall": ("memory_search",),
}
"""A guess is enough for these, which change nothing."""
_PREFILLED = {
    each.__name__: each for each in (prefill.python, prefill.bash, prefill.write, prefill_edit.edit)
}


def calls(task: Task) -> list[RequiredCall]:
    """Each names a shortcut. None of them leaves the sandbox unless the user has asked."""
    if was_refused(done := outcomes(task.steps)):
        return []
    if work := repair_steps.work_of(task, done):
        return repair_steps.next_calls(task, work, done)
    if "cancel" in task.asked.kinds:
        wanted = _to_cancel(task.request, done)
    else:
        wanted = edit_steps.next_calls(task, done) if _is_editing(task, done) else []
        wanted = wanted or [
            RequiredCall(t) if isinstance(t, str) else t for t in _tools(task, done)
        ]
    return [
        RequiredCall(shortcut.name, _choices(task, shortcut) | required.choices)
        for required in wanted
        for shortcut in task.shortcuts
        if shortcut.tool == required.name
        and shortcut is not repair_steps.diagnosis(task)
        and (task.attachments or not shortcut.for_logs)
        and all(
            value in required.choices.get(key, [value]) for key, value in shortcut.fixed.items()
        )
        and (shortcut.for_logs or "summary" not in required.choices)
        and ("command" not in required.choices or not shortcut.fixed)
    ]


async def single_call(
    task: Task, required: list[RequiredCall], complete: prefill.Complete
) -> Call | None:
    """If there is only one: with arguments that are known, or from a reply that ZINO begins."""
    if len(required) != 1:
        return None
    shortcut = next(each for each in task.shortcuts if each.name == required[0].name)
    if (known := _known_arguments(shortcut.tool, required[0].choices)) is not None:
        return Call("", shortcut.name, known)
    is_choice = shortcut.builds == "suggested"
    if is_choice and (first := repair_steps.for_an_alert(task, outcomes(task.steps))):
        return Call("", shortcut.name, first)
    write = repair_steps.filled_in if is_choice else _PREFILLED.get(shortcut.tool)
    arguments = task.can_prefill and write and await write(task, outcomes(task.steps), complete)
    return Call("", shortcut.name, arguments) if arguments else None


def _known_arguments(tool: str, choices: dict[str, list[str]]) -> dict[str, str] | None:
    """A look or a check that can only be one call needs no model to write it."""
    keys = {"read": "path", "glob": "pattern", "bash": "command", "unit_status": "problem"}
    key = keys.get(tool)
    if key and len(values := choices.get(key, [])) == 1:
        return {key: values[0]}
    return {} if (tool, choices.get("action")) == ("job", ["list"]) else None


def _choices(task: Task, shortcut: Shortcut) -> dict[str, list[str]]:
    """It mistakes paths and days, and fills in an optional pattern with any word it has seen."""
    if shortcut.tool == "write" and task.asked.path_to_save and "folder" not in task.request:
        return {"path": [task.asked.path_to_save]}
    if shortcut.tool == "job":
        return questions.schedule_in(task.request)
    if not (
        task.attachments and (shortcut.for_logs or (shortcut.tool == "read" and not task.steps))
    ):
        return {}
    choices = {"path": [each.path for each in task.attachments]}
    if "pattern" in shortcut.fixed:
        choices["pattern"] = ["", *questions.filters_in(task.request)]
    return choices


def _to_cancel(request: str, done: list[Outcome]) -> list[RequiredCall]:
    """It must see the jobs first. Only one that shares a word with the request can be meant."""
    match done:
        case []:
            return [RequiredCall("job", {"action": ["list"]})]
        case [(Call(name="job"), Result(ok=True, text=text))] if not questions.spares_some(request):
            jobs = [line for line in text.splitlines() if ", next run" in line]
            words = stems(request) - _IN_ANY_JOB
            names = [job.partition(",")[0] for job in jobs if words & stems(job)]
            return [RequiredCall("job", {"action": ["remove"], "name": names})] if names else []
    return []


def _is_editing(task: Task, done: list[Outcome]) -> bool:
    if not task.asked.edits or any(
        a.is_log or (a.is_long and a.is_table) for a in task.attachments
    ):
        return False
    reads = (each for each in task.shortcuts if each.tool == "read")
    if not any("path" in each.parameters.get("properties", {}) for each in reads):
        return False  # A client has lent a tool of its own by that name.
    failures = sum(not result.ok and result.exit_status is None for _, result in done)
    return failures <= MAX_RETRIES and all(call.name in _IN_SANDBOX for call, _ in done)


def _tools(task: Task, done: list[Outcome]) -> Tools:
    if not task.steps:
        return _first(task)
    asked, last, kind = task.asked, task.steps[-1], sent_back_for(task.steps[-1])
    if kind == "failure" or (isinstance(last, Result) and not last.ok):
        is_over = has_run_as_asked(asked.kinds, done) or (asked.edits and edits_made(done))
        return () if is_over else _retry(done, insist=kind is not None)
    if isinstance(last, Result) and len(done) < MAX_STEPS + edit_steps.MAX_READS * asked.edits:
        if asked.file_to_save and not has_written(done, asked.file_to_save):
            return ("python",) if done[-1][0].name == "python" else _IN_SANDBOX
        if "remember" in asked.kinds and all(call.name in _IN_SANDBOX for call, _ in done):
            return _FOR_KIND["remember"]
        ran = (call.name in CODE and "/dev/null" not in str(call.arguments) for call, _ in done)
        if "run" in asked.kinds and not any(ran):
            return ("bash",)
    # An effect that it has only claimed is not forced on it: nobody may want that done.
    is_unasked = (
        kind in ("schedule", "remember", "forget", "write", "run") and kind not in asked.kinds
    )
    is_unasked |= kind == "figure" and any(call.name not in _IN_SANDBOX for call, _ in done)
    return () if is_unasked else _FOR_KIND.get(kind or "", ())


def _first(task: Task) -> Tools:
    request, intent, asked = task.request, task.intent, task.asked
    if action := listed_actions.ordered(task):
        return (action,)
    if "schedule" in asked.kinds and not asked.file_to_save:
        return _FOR_KIND["schedule"]
    if "forget" in asked.kinds:
        return _FOR_KIND["forget"]
    if "remember" in asked.kinds and intent != "calculate":  # It may have to be found first.
        return _FOR_KIND["remember"] + (_IN_SANDBOX + _LOOKING if asked.has_steps else ())
    if asked.wants_program:
        return ("write",)
    is_script = any(each.interpreter for each in task.attachments[:1])
    is_run = asked.wants_output or questions.asks_what_it_prints(request)
    if is_script and is_run and not intent_checks.bans_running(request):
        return ("bash",)
    if asked.kinds == {"run"}:
        return CODE
    if task.attachments:
        return _for_attachments(task)
    if questions.asks_about_host(request):
        return _LOOKING
    has_text = task.findings or before_paste(request) != request
    if has_text and not asked.file_to_save and intent != "calculate":
        return ()  # It may have all that it needs.
    watches = task.in_job and job_answers.condition_in(request)  # Its "90% full" is no calculation.
    finds_out = questions.asks_to_find_out(request)
    if watches or (finds_out and (asked.file_to_save or intent in (None, "look"))):
        cued = {each.tool for each in suited(task.shortcuts, request, None)}
        if cued.intersection(_LOOKING) and not task.in_folder:
            return _LOOKING
    if questions.asks_to_calculate(request):
        return ("python",)
    if asked.file_to_save:
        return _IN_SANDBOX + _LOOKING
    if intent == "look" and not task.in_folder:
        return ()
    return _FOR_INTENT.get(intent, ())


def _for_attachments(task: Task) -> Tools:
    long = [each for each in task.attachments if each.is_long]
    request, are_logs = task.request, bool(long) and all(each.is_log for each in long)
    calculates = task.intent == "calculate" or questions.asks_to_calculate(request)
    if task.asked.file_to_save or (calculates and not are_logs):
        return ("python",)
    if not long:
        return ()
    if questions.asks_for_sum(request) or any(each.is_table for each in long):
        return ("python",)
    if are_logs and (summary := questions.summary_for(request)):
        # For a log's lines it writes regular expressions, and gets them wrong.
        return (RequiredCall("grep", {"summary": [summary]}),)
    if questions.is_open(request):
        return ("read", "grep")
    return ("grep",) if are_logs else ("read", "python")


def _retry(done: list[Outcome], *, insist: bool) -> tuple[str, ...]:
    failed: list[Call] = [call for call, result in done if not result.ok]
    call, result = done[-1]
    if result.ok or (len(failed) > MAX_RETRIES and not insist):
        return ()
    if call.name not in _IN_SANDBOX:
        is_mistake = call.problem or (call.name == "job" and len(failed) == 1)
        return ((call.name,) if call.name else _IN_SANDBOX + _LOOKING) if is_mistake else ()
    if NO_FILES in result.text:
        return ()
    # It must not make up a file that it has failed to read.
    tools = (*CODE, "read", "glob", "grep", *_LOOKING, call.name)
    # One that has just made the same call twice will make it again, if it can.
    if sum((each.name, each.arguments) == (call.name, call.arguments) for each in failed) > 1:
        return tuple(tool for tool in tools if tool != call.name)
    return ("python",) if call.name == "python" else tuple(dict.fromkeys(tools))
