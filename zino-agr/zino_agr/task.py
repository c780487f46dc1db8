"""The turn in hand: what it asks for, and what its record says has happened so far."""

import re
from functools import cached_property
from typing import TYPE_CHECKING

from zino_common import ops
from zino_common.prompt import repairs
from zino_common.prompt.attachments import (
    Attachment,
    attachments_in,
    job_findings_in,
    job_note_in,
    request_in,
)
from zino_common.prompt.parts import Tool
from zino_common.prompt.record import SENT_BACK, Call, Interjection, Result, Step

if TYPE_CHECKING:
    from .requests.actions import Actions


CODE = ("bash", "python", "node")
NO_FILES = "[The workspace has no files"
"""After this hint of zino-exc's, trying another name is of no use."""

_REFUSAL = re.compile(r"Denied: |did not approve|said no|^Outcome unknown|^No answer", re.MULTILINE)
_FAILED_TO_START = re.compile(r"Not applied: step \d+ \((?:re)?start ")
_WRITES = re.compile(
    r"(?<![\d=-])>(?! ?/dev/null)|\b(?:tee|mv|cp|patch) |\b(?:sed|perl)\b.* -\w*i"
    r"|(?:write|dump)\w*\("
)
_MAY_WRITE = re.compile(rf"""{_WRITES.pattern}|['"][wax]b?['"]|touch|save|to_\w+\(|copy|-o """)

Outcome = tuple[Call, Result]


class Task(ops.NextStep):
    @property
    def tools(self) -> list[Tool]:
        return self.offered.tools

    @cached_property
    def request(self) -> str:
        """What the message asks for. With a schema, it ends in words that aren't the user's."""
        return "" if self.has_schema else request_in(self.message)

    @cached_property
    def job_note(self) -> str:
        """It may quote a check's output, so it is evidence, and asks for nothing."""
        return job_note_in(self.message) if self.in_job else ""

    @cached_property
    def findings(self) -> str:
        """The part of that which a job's check has printed."""
        return job_findings_in(self.job_note)

    @cached_property
    def attachments(self) -> list[Attachment]:
        return attachments_in(self.message)

    @cached_property
    def asked(self) -> "Actions":
        from .requests.actions import (
            Actions,  # Its patterns are slow to compile, and few turns need them.
        )

        names = [each.path.rpartition("/")[2] for each in self.attachments]
        return Actions(
            self.request, self.intent, in_job=self.in_job, in_folder=self.in_folder, attached=names
        )

    @property
    def was_steered(self) -> bool:
        """Then what the message asked for may be wanted no longer."""
        return any(isinstance(step, Interjection) and step.sender != "ZINO" for step in self.steps)


def outcomes(steps: list[Step]) -> list[Outcome]:
    calls = {step.call_id: step for step in steps if isinstance(step, Call)}
    return [(calls[s.call_id], s) for s in steps if isinstance(s, Result) and s.call_id in calls]


def was_refused(done: list[Outcome]) -> bool:
    """Then nothing may push the model to find another way, or to do a thing twice."""
    return any(not result.ok and _REFUSAL.search(result.text) for _, result in done)


def has_acted(result: Result) -> bool:
    """Without a terminal, a plan is only proposed."""
    return result.ok and not result.text.startswith("Proposed, not applied")


def tried_plans(done: list[Outcome]) -> list[Outcome]:
    return [
        (call, result) for call, result in done if call.name == "host_plan" and not call.problem
    ]


def suggested_plans(done: list[Outcome]) -> dict[str, repairs.Suggestion]:
    """Those of the last diagnosis that have not been tried, by letter."""
    looks = [result for call, result in done if call.name == "unit_status" and result.ok]
    found = repairs.suggestions_in(looks[-1].text) if looks else {}
    for call, result in tried_plans(done):
        found = {a: plan for a, plan in found.items() if not plan.is_same(call.arguments["steps"])}
        if _FAILED_TO_START.match(result.text):
            found = {a: plan.after(call.arguments) for a, plan in found.items()}
    return found


def texts_read(done: list[Outcome]) -> dict[str, str]:
    """By path, as edited since, and without the note that ends a part of a file."""
    texts: dict[str, str] = {}
    for call, result in done:
        match call.name, call.arguments, result.ok:
            case "read", {"path": str(path)}, True:
                texts[path] = result.text.partition("\n[more follows;")[0]
            case "edit", {"path": str(path), "old": str(old), "new": str(new)}, True:
                texts |= {path: texts[path].replace(old, new)} if path in texts else {}
    return texts


def has_written(done: list[Outcome], name: str) -> bool:
    return any(
        name in str(call.arguments.get("path"))
        if call.name in ("write", "edit")
        else call.name in CODE and writes("\n".join(map(str, call.arguments.values())), name)
        for call, result in done
        if result.ok
    )


def writes(code: str, name: str) -> bool:
    """As far as can be seen. It may say in a comment that it does, and not do so."""
    return name in (bare := without_comments(code)) and bool(_MAY_WRITE.search(bare))


def without_comments(code: str) -> str:
    return re.sub(r"(?m)^[ \t]*#.*", "", code)


def edits_made(done: list[Outcome]) -> int:
    """How many calls have changed a file. An edit whose new text is the old has not."""
    made = ((call.name, call.arguments) for call, result in done if has_acted(result))
    return sum(
        name in ("write", "edit", "host_edit", "host_run", "host_plan")
        or (name in CODE and bool(_WRITES.search(" ".join(map(str, given.values())))))
        for name, given in made
        if "old" not in given or given["old"] != given.get("new")
    )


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
