"""Follows the daemon's outbox for one pairing. A report is settled once the service has it."""

from __future__ import annotations

import logging
import time
from typing import TYPE_CHECKING

from zino_common.errors import NOT_ADMITTED, ZinoError, clipped
from zino_common.prompt.quotes import quoted
from zino_sdk.client.protocol import typed

from . import plans
from .pairing import Pairing
from .retrying import DAEMON_SECONDS, SERVICE_SECONDS, Backoff, described, is_passing
from .state import Alert, Chat, trim

if TYPE_CHECKING:
    from zino_common import api

log = logging.getLogger(__name__)

MAX_QUEUED = 200
"""Messages. Beyond them, reports wait in the daemon."""
LATE_SECONDS = 600
_LONGEST = 50_000
_LONGEST_SUBJECT = 300
_ALERTS = 10
_ALERTS_TOLD = 3
_ALERT_CHARACTERS = 4000


async def follow(pairing: Pairing) -> None:
    """Returns when the pairing's token has ended for good."""
    away, failing, logged = Backoff(DAEMON_SECONDS), Backoff(SERVICE_SECONDS), None
    while True:
        accepted = False
        try:
            async with pairing.connected() as client:
                accepted = True
                away.reset()
                with client.open("outbox.follow") as request:
                    async for report in request:
                        await _take(pairing, typed(report))
                        failing.reset()
                        logged = None
                    await request.result()
        except Exception as error:
            if isinstance(error, ZinoError) and is_passing(error):
                # An open request is ended in the same words for either cause.
                if error.code == "unauthorized" and not accepted and error.message != NOT_ADMITTED:
                    return
                await away.wait()
                continue
            if (problem := described(error)) != logged:
                log.warning("no reports for %s: %s", pairing.person.account, logged := problem)
        await failing.wait()


async def _take(pairing: Pairing, report: api.ChatReport) -> None:
    person, report_id = pairing.person, report.report_id
    if report_id in person.delivered:
        return await pairing.settle(report_id)
    if pairing.is_queued(report_id):
        return None
    if len(pairing.queue) >= MAX_QUEUED:
        return await pairing.settle(report_id, f"{MAX_QUEUED} messages are waiting for that chat")
    chat = person.plan_chats.get(report.about_plan or "", person.home)
    subject = clipped(" ".join(report.subject.split()), _LONGEST_SUBJECT) or "A report"
    late = f" (from {when(report.time)})" if time.time() - report.time > LATE_SECONDS else ""
    heading, text = f"{'⚠️ ' * bool(report.trouble)}{subject}{late}", clipped(report.text, _LONGEST)
    first_line, _, rest = text.partition("\n\n")
    text = rest if first_line in subject else text
    if report.about_plan and report.can_undo and not report.plan_ids:
        plans.offer_undo(pairing, chat, text, report.about_plan, report_id, heading)
    else:
        await plans.present(pairing, chat, text, report.plan_ids or [], report_id, heading)
    if report.about_plan and report.about_plan not in (report.plan_ids or []):
        done = ("plan",) if report.can_undo else ("plan", "undo", "outcome")
        plans.withdraw(pairing, report.about_plan, "See its outcome below.", *done)
    if first := next((item for item in pairing.queue if item.report_id == report_id), None):
        first.urgent = bool(report.trouble)
    alerts = pairing.chat(chat).alerts
    alerts[:] = [each for each in alerts if each.report_id != report_id]
    kept = clipped(f"{report.subject}\n{report.text}", _ALERT_CHARACTERS)
    alerts.append(Alert(report_id, float(report.time), kept))
    trim(alerts, _ALERTS)
    return pairing.save()


def untold(chat: Chat, about: str | None) -> list[Alert]:
    """What a message may well be about: the latest reports, and the one that it replies to."""
    latest = [each for each in chat.alerts if each.messages][-_ALERTS_TOLD:]
    return [e for e in chat.alerts if about in e.messages or (e in latest and not e.told)]


def for_model(alert: Alert) -> str:
    origin = f"ZINO sent this report to the chat at {when(alert.time)}"
    return quoted(f"{origin}. It may quote logs", alert.text)


def when(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(seconds))
