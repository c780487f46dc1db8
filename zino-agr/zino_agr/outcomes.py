"""What a turn's record says has happened so far."""

import re

from zino_common.record import SENT_BACK, Call, Interjection, Result, Step

CODE = ("bash", "python", "node")
NO_FILES = "[The workspace has no files"
"""After this hint of zino-exc's, trying another name is of no use."""

_REFUSAL = re.compile(r"Denied: |did not approve|said no|^Outcome unknown|^No answer", re.MULTILINE)
_WRITES = re.compile(r"(?<![\d=-])>|\b(?:tee|mv|cp|patch)\b|\b(?:sed|perl)\b.* -\w*i|write|dump")

Outcome = tuple[Call, Result]


def outcomes(steps: list[Step]) -> list[Outcome]:
    calls = {step.call_id: step for step in steps if isinstance(step, Call)}
    return [(calls[s.call_id], s) for s in steps if isinstance(s, Result) and s.call_id in calls]


def was_refused(done: list[Outcome]) -> bool:
    """Then nothing may push the model to find another way, or to do a thing twice."""
    return any(not result.ok and _REFUSAL.search(result.text) for _, result in done)


def texts_read(done: list[Outcome]) -> dict[str, str]:
    """By path, without the note that ends a part of a file."""
    return {
        str(call.arguments["path"]): result.text.partition("\n[more follows;")[0]
        for call, result in done
        if call.name == "read" and result.ok and "path" in call.arguments
    }


def has_changed_a_file(done: list[Outcome]) -> bool:
    return any(
        call.name in ("write", "edit", "host_edit", "host_run")
        or (call.name in CODE and _WRITES.search(" ".join(map(str, call.arguments.values()))))
        for call, result in done
        if result.ok and not ("old" in call.arguments and _changes_nothing(call))
    )


def _changes_nothing(edit: Call) -> bool:
    return bool(edit.arguments["old"] == edit.arguments.get("new"))


def has_run_as_asked(kinds: set[str], done: list[Outcome]) -> bool:
    """Then a failure, as of a test, is the answer. A hint in brackets says that it isn't."""
    result = done[-1][1]
    has_hint = re.search(r"^\[(?!exit status|stderr)", result.text, re.MULTILINE)
    return kinds == {"run"} and result.exit_status is not None and not has_hint


def sent_back_for(step: Step) -> str | None:
    """The kind of doubt, if this is ZINO's message about one."""
    match step:
        case Interjection(_, "ZINO", mail_id) if mail_id.startswith(SENT_BACK):
            return mail_id.removeprefix(SENT_BACK)
    return None
