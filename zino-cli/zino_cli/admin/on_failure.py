"""A failed unit's diagnosis with nobody at a terminal. What it prints goes to the journal."""

import hashlib
import os
import re
import shlex
from collections.abc import Iterator

from zino_common import api
from zino_common.config.settings import SERVICES
from zino_common.errors import ZinoError
from zino_sdk.client.blocking import Client

from .. import exits
from ..terminal.output import sanitize
from .diagnoses import Diagnoses, Diagnosis

AGENT = "sysadmin"
MAX_ITERATIONS = 12
MAX_TEXT = 20_000
SECONDS = 1500
"""The longest silence. The unit's own limit is a little longer."""

_TOOLS = ["unit_status", "journal", "packages", "host_read", "host_status", "disk_use", "host_plan"]
# A diagnosis starts these, so one of theirs would set off the next.
_OWN = re.compile(rf"zino\.target|zino-(daemon|model|{'|'.join(SERVICES)})\.\w+")
_MONITORED = {"SERVICE_RESULT": "result", "EXIT_CODE": "end", "EXIT_STATUS": "status"}


def channel(unit: str) -> str:
    name = f"diagnose-{unit}"
    if len(name) > 200:
        name = f"{name[:180]}-{hashlib.sha256(unit.encode()).hexdigest()[:16]}"
    return name


def question(unit: str) -> str:
    return (
        f"Find out why the systemd unit {unit} failed. First call unit_status and journal for it. "
        "Then reply with `Likely cause:` and one sentence, `Evidence:` and the log lines that show "
        "it, and `Fix:` and the commands. If you are sure of the fix, give it to host_plan first. "
        "If the evidence leaves it open, say what would settle it."
    )


def run(socket: str, store: Diagnoses, unit: str, unit_seconds: float, per_hour: int) -> int:
    if unit.startswith("zino-diagnose@") or _OWN.fullmatch(unit):
        print(f"{unit} is not diagnosed: a diagnosis depends on it; try `zino-cli doctor`")
        return exits.OK
    try:
        diagnosis = store.begin(unit, unit_seconds, per_hour)
    except ZinoError as error:
        if error.code != "busy":
            raise
        print(f"{unit} is not diagnosed: {error}")
        return exits.OK
    try:
        _ask(socket, diagnosis)
    except ZinoError as error:
        diagnosis.error = error.message
    try:
        store.save(diagnosis)
    finally:
        _log(diagnosis)
    return exits.FAILED if diagnosis.error else exits.OK


def _ask(socket: str, diagnosis: Diagnosis) -> None:
    with Client(socket) as client:
        client.open(
            "turn.run",
            message=question(diagnosis.unit) + _monitored(),
            channel_id=channel(diagnosis.unit),
            agent=AGENT,
            tools=_TOOLS,
            max_iterations=MAX_ITERATIONS,
            mode="never",
            outside=True,
        )
        try:
            events: Iterator[api.TurnEvent] = client.events(SECONDS)
            looked = [event for event in events if event.type == "tool_done" and event.ok]
        except ZinoError:
            client.cancel()
            raise
        answer: api.Answer = client.result()
    diagnosis.text, diagnosis.turn_id = answer.full_text.strip()[:MAX_TEXT], answer.turn_id
    if answer.stop_reason != "answer":
        diagnosis.error = f"the turn was stopped ({answer.limit or answer.stop_reason})"
    elif not looked:
        diagnosis.error = "the model read neither the unit's status nor its log"
    else:
        diagnosis.error = None if diagnosis.text else "the model gave no answer"


def _monitored() -> str:
    """systemd's word on the failure, which a restart may have wiped from the status by now."""
    values = {name: os.environ.get(f"MONITOR_{key}", "") for key, name in _MONITORED.items()}
    facts = [f"{name} {value}" for name, value in values.items() if re.fullmatch(r"[\w+-]+", value)]
    return f"\n\nsystemd reported: {', '.join(facts)}." if facts else ""


def _log(diagnosis: Diagnosis) -> None:
    unit = diagnosis.unit
    if diagnosis.error:
        print(sanitize(f"The diagnosis of {unit} failed: {diagnosis.error}"))
    if diagnosis.text:
        print(f"Diagnosis of {unit}:\n{sanitize(diagnosis.text)}")
    if not diagnosis.error:
        print(f"To act on it: zino-cli diagnose --pick-up {shlex.quote(unit)}")
