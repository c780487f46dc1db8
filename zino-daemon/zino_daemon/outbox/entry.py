"""One report on one way, and what each try makes of it. No I/O."""

import time
from dataclasses import dataclass, replace

from zino_common import api, ops
from zino_common.errors import clipped

FIRST_PAUSE = 5
LONGEST_PAUSE = 15 * 60
TRYING_SECONDS = 3 * 24 * 3600
KEPT_SECONDS = 14 * 24 * 3600
"""How long one that has failed can still be retried by hand."""

_LONGEST_PROBLEM = 2000
WAYS = {"mail": "by mail", "webhook": "to the webhook", "chat": "to a chat"}


@dataclass
class Content:
    """It is stored: add, never reshape."""

    report: api.ChatReport
    run: api.JobRun | None = None
    token: str | None = None
    """The one that started the run."""
    late: bool = False
    """Whether a later report of its job has arrived before it."""

    def as_sent(self) -> "Content":
        """A problem that comes after its end must not pass for news."""
        if not self.late:
            return self
        when = time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(self.report.time))
        note = f"This report is from {when}. A newer one has been sent since."
        subject, text = f"(late) {self.report.subject}", f"{note}\n\n{self.report.text}"
        return replace(self, report=replace(self.report, subject=subject, text=text, trouble=False))


@dataclass(slots=True)
class Entry:
    """A row of the outbox. It has no addresses: each try takes those that the job has by then."""

    id: int
    user: str
    job: str | None
    report_id: str
    way: api.Way
    token: str
    """The name of a chat account's. Empty until one is paired."""
    subject: str
    time: float
    expires: float
    """When ZINO stops trying; and once it has, when the entry goes."""
    repeat: bool = False
    """Whether an earlier try may have arrived."""
    state: api.DeliveryState = "waiting"
    problem: str | None = None
    tries: int = 0
    """Those that failed."""
    tried: float = 0
    due: float = 0
    told_to_wait: bool = False
    """Whether the other side chose `due`, so that only a person brings it forward."""
    reached: str = ""
    """The recipients who have the mail, with spaces between."""
    refused: str = ""
    """Likewise, those whom the mail server refuses for good."""
    audited: str = ""
    """Likewise, digests of the records that its tries have put in the audit trail."""

    def is_due(self, now: float) -> bool:
        """Also if the clock was set back."""
        return self.due <= now or now < self.tried

    def still_for(self, addresses: list[str]) -> list[str]:
        done = f"{self.reached} {self.refused}".split()
        return [each for each in addresses if each not in done]


def after_try(entry: Entry, sent: ops.Sent, addresses: list[str], now: float) -> Entry | None:
    """None once it has reached all the addresses."""
    entry = replace(
        entry,
        state="waiting",
        repeat=entry.repeat or sent.unsure,
        reached=" ".join([*entry.reached.split(), *sent.reached]),
        refused=" ".join([*entry.refused.split(), *sent.refused]),
    )
    left = entry.still_for(addresses)
    if sent.problem:
        pause = min(FIRST_PAUSE * 2 ** min(entry.tries, 20), LONGEST_PAUSE)
        entry.problem, entry.tries = clipped(sent.problem, _LONGEST_PROBLEM), entry.tries + 1
        entry.tried, entry.due = now, now + max(pause, sent.wait_seconds)
        entry.told_to_wait = sent.wait_seconds > 0
        return given_up(entry, now) if sent.lasting or not left else entry
    if left and entry.way == "mail":  # They wait for an earlier report.
        return entry
    if entry.refused:
        entry.problem = f"the mail server refused {', '.join(entry.refused.split())}"
        return given_up(entry, now)
    return None


def given_up(entry: Entry, now: float) -> Entry:
    return replace(entry, state="failed", expires=now + KEPT_SECONDS)


def described(way: str, repeat: bool, problem: str, state: str) -> str:
    """For a run's `undelivered`."""
    what = "may or may not have been sent" if repeat else "was not sent"
    then = {"failed": " `zino-cli outbox retry` tries again.", "lost": ""}
    ending = then.get(state, " It stays in the outbox, and is tried again.")
    return f"The report {what} {WAYS[way]}: {problem.rstrip('.')}.{ending}"
