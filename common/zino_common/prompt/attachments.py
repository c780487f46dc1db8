"""How a message introduces its attachments. It is stored so, and the web page reads it too."""

import re

from ..lazy import dataclass
from .quotes import without_quotes

WHOLE_BYTES = 1000
"""A text of at most this size is shown whole. A small model answers from what it is shown."""

INTERPRETERS = {"py": "python3", "sh": "bash", "js": "node"}
"""By a script's extension."""

_LONGEST_REQUEST = 1500
_OPENING = "\n\n[Attached: "

NEW_PROBLEMS, OLD_PROBLEMS, CHECK_FAILED = "New problems:", "Reported earlier:", "The check failed:"
"""How a job's findings may begin. A check's own output never comes first."""

_JOB_FINDINGS = "\n\n[What the job's check has found]\n"
_JOB_NOTE = "\n\n[From ZINO, not from the user]\n"
_INTRODUCTION = re.compile(
    re.escape(_OPENING) + r"(.{1,300}), ([\d,]{1,15}) bytes\]"
    r"(?:\n\[It has [^;]*?(?:, in ([\w-]+))?;.*\])?(?:\n(.+))?"
)


@dataclass
class Attachment:
    path: str
    is_long: bool
    first_line: str
    """Empty if it is no text."""
    encoding: str
    """For Python's `open`."""

    @property
    def is_table(self) -> bool:
        return self.path.lower().endswith((".csv", ".tsv"))

    @property
    def interpreter(self) -> str | None:
        return INTERPRETERS.get(self.path.rpartition(".")[2])

    @property
    def is_log(self) -> bool:
        if not self.is_long or self.is_table:
            return False
        is_named_so = ".log" in self.path.lower() or self.path.endswith("/stdin.txt")
        return is_named_so or bool(re.search(r"\d:\d\d", self.first_line))


def introduced(path: str, size: int, preview: str) -> str:
    """What is added to the message."""
    note = f"{_OPENING}{path}, {size:,} bytes]"
    return f"{note}\n{preview}" if preview else note


def attachments_in(message: str) -> list[Attachment]:
    return [
        Attachment(path, int("0" + size.replace(",", "")) > WHOLE_BYTES, line, name or "utf-8-sig")
        for path, size, name, line in _INTRODUCTION.findall(message)
    ]


def before_paste(request: str) -> str:
    """A short text that is piped in follows the message, and its words ask for nothing."""
    return request.partition("\n\n")[0]


def without_attachments(message: str) -> str:
    return message.partition(_OPENING)[0]


def with_job_note(message: str, findings: str, note: str) -> str:
    found = findings and _JOB_FINDINGS + _unmarked(findings)
    return f"{_unmarked(message)}{found}{_JOB_NOTE}{_unmarked(note)}"


def _unmarked(text: str) -> str:
    """A job's input or a check's output may have lines that look like ZINO's own."""
    marks = "|".join(re.escape(each.strip()) for each in (_OPENING, _JOB_FINDINGS, _JOB_NOTE))
    return re.sub(rf"(?m)^(?={marks})", "> ", text)


def without_job_note(message: str) -> str:
    """Every job's note has much the same words, which would make all their turns seem alike."""
    return message.partition(_JOB_FINDINGS)[0].partition(_JOB_NOTE)[0]


def job_note_in(message: str) -> str:
    """What a job's check has found, and what ZINO says of the run."""
    return message.removeprefix(without_job_note(message))


def job_findings_in(message: str) -> str:
    return message.rpartition(_JOB_NOTE)[0].partition(_JOB_FINDINGS)[2]


def new_problems_in(findings: str) -> str:
    """Only an alert has them. Another job's findings may be its check's former output."""
    return findings.partition("\n\n")[0] if findings.startswith(NEW_PROBLEMS) else ""


def _own_words(message: str) -> str:
    """Without what a job or a client has added."""
    return without_quotes(without_job_note(message))


def subject_of(message: str) -> str:
    """What to recall memories for. A job's own message is the same whatever its check finds."""
    return job_findings_in(message) or _own_words(message)


def request_in(message: str) -> str:
    """The part of a message that says what is wanted: no long paste, attachment or addition."""
    return without_attachments(_own_words(message))[:_LONGEST_REQUEST]
