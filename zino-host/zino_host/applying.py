"""Applies a change once it has the yes that it needs, and tells what became of it."""

import contextlib
import fcntl
import json
import os
from dataclasses import asdict

from zino_common import typed
from zino_common.errors import ZinoError
from zino_common.root import requests
from zino_common.root.consent import digest
from zino_common.root.requests import Outcome
from zino_host_tools import secrets
from zino_plans import job, orders, record
from zino_plans.console import Unattended
from zino_preview import outcome

from . import offers, signatures, state
from .call import Call
from .connection import time_limit

_KEPT_REQUESTS = 1000
_KEPT_OUTPUT = 4000
_MASKED_OUTPUT = 200_000


def apply(call: Call, wanted: requests.Apply) -> Outcome:
    allowed = offers.allowing(call, wanted.change)
    with state.opened(call.state) as database:
        row = [wanted.request_id, call.account.pw_uid, job.identity(os.getpid())]
        insert = "INSERT OR IGNORE INTO requests (id, uid, process) VALUES (?, ?, ?)"
        is_new = database.execute(insert, row).rowcount
    if not is_new:
        return recall(call, requests.Recall(wanted.user, wanted.request_id))
    try:
        with open(call.state / "lock", "ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # One plan at a time.
            offer, who = _agreed(call, wanted, allowed)
            return _carry_out(call, wanted, allowed, offer, who)
    finally:
        with contextlib.suppress(ZinoError), state.opened(call.state) as database:
            refused = "DELETE FROM requests WHERE id = ? AND record IS NULL"
            database.execute(refused, [wanted.request_id])


def _agreed(
    call: Call, wanted: requests.Apply, allowed: offers.Allowed
) -> tuple[offers.Offer, str]:
    """With whose yes it is. Raises unless that is to this very change, on the machine as it is."""
    consent = signatures.spend(call, wanted.consent) if wanted.consent else None
    is_service = call.connection.peer.startswith("zino-")  # Some are in the group zino.
    is_persons = allowed.action and call.connection.person is not None and not is_service
    shown = consent.question if consent else wanted.shown if is_persons else None
    if allowed.asks and not shown:
        what = "undoing " * bool(allowed.undoes) + allowed.name
        raise ZinoError("forbidden", f"{what} needs a person's yes, which it doesn't have")
    offer = offers.of_change(call, wanted.change, allowed)
    if (shown and shown != digest(offer.question)) or (consent and consent.plan != offer.digest):
        problem = "the yes was to something else: the plan or the machine has changed since"
        raise ZinoError("conflict", f"{problem}, so it must be asked again")
    # An undo that fails could be tried without end.
    if allowed.action and (not allowed.undoes or allowed.undoes.state != "applied"):
        state.count_run(call.state, allowed.name, allowed.action)
    who = consent.account if consent else call.connection.peer
    return offer, f"with the yes of {who}" if shown else "unasked"


def _carry_out(
    call: Call, wanted: requests.Apply, allowed: offers.Allowed, offer: offers.Offer, who: str
) -> Outcome:
    done, undoes = offer.record, bool(allowed.undoes)
    folder = str(call.records / done.name)
    time_limit(0)  # Its steps have their own.
    with state.opened(call.state) as database:
        update = "UPDATE requests SET record = ?, undoes = ? WHERE id = ?"
        database.execute(update, [done.name, undoes, wanted.request_id])
        old = "SELECT rowid FROM requests ORDER BY rowid DESC LIMIT -1 OFFSET ?"
        database.execute(f"DELETE FROM requests WHERE rowid IN ({old})", [_KEPT_REQUESTS])
    call.log(f"{'undoes' if undoes else 'applies'} {done.plan_id}, {allowed.name}, {who}")
    for step in filter(None, [*(e.step.title for e in done.entries), done.check, done.reload]):
        call.log(f"{done.plan_id} has the step {secrets.masked(step)}")
    console = Unattended()
    try:
        if undoes:
            orders.undo(console, [folder], {}, force=False)
        else:
            done.uid, done.allowed_as = call.account.pw_uid, allowed.name
            done.channel, done.turn_id = wanted.channel, wanted.turn_id or wanted.request_id
            orders.apply(console, folder, asdict(done))
        done = record.decoded(console.record)
        console.output.append(done.why.partition("\n")[2])
        result = _outcome(done, undoes)
    except ZinoError as error:
        result = Outcome("not applied", f"Nothing was changed: {error.message}")
        if (now := call.stored(done.name)) and (not undoes or now.state != done.state):
            result = _outcome(now, undoes)
    if not offer.private:
        result.output = secrets.masked("".join(console.output)[-_MASKED_OUTPUT:])[-_KEPT_OUTPUT:]
    call.log(f"{done.plan_id} is {result.state}: {result.summary}")
    with contextlib.suppress(ZinoError), state.opened(call.state) as database:
        update = "UPDATE requests SET outcome = ? WHERE id = ?"
        database.execute(update, [json.dumps(asdict(result)), wanted.request_id])
    return result


def recall(call: Call, wanted: requests.Recall) -> Outcome:
    row = None
    if state.exists(call.state):
        with state.opened(call.state) as database:
            query = "SELECT process, record, undoes, outcome FROM requests WHERE id = ? AND uid = ?"
            row = database.execute(query, [wanted.request_id, call.account.pw_uid]).fetchone()
            is_running = row and job.is_alive(row[0])  # Under the lock, or it could end between.
    if not row:
        raise ZinoError("not_found", "zino-host has applied nothing under that request's id")
    _, name, undoes, kept = row
    told = typed.decode(Outcome, json.loads(kept)) if kept else None
    if told and told.state not in ("unconfirmed", "half done"):
        return told
    if not told and is_running:
        return Outcome("running", "It is under way.")
    if not (done := name and call.stored(name)):
        if name and not name.isdecimal():  # On a full disk, commands run without a record.
            return told or Outcome("half done", outcome.CUT_SHORT)
        return told or Outcome("not applied", "zino-host was stopped before it changed anything.")
    if done.state == "reverting" and job.is_alive(done.process):
        return Outcome("running", "It is being taken back.")
    if told and told.state == "unconfirmed" and done.state == "reverted":
        return Outcome("undone", secrets.masked(f"{outcome.of_undo(done)}\nWhy: {done.why}."))
    now = _outcome(done, undoes)
    now.output = told.output if told else ""
    return now


def _outcome(done: record.Record, undoes: bool) -> Outcome:
    done.why = done.why.partition("\n")[0]  # The rest is a program's output, or a unit's log.
    name = done.plan_id if done.revertible and done.state != "reverted" else None
    said = secrets.masked(outcome.of_undo(done) if undoes else outcome.of_plan(done))
    if done.state in ("applying", "reverting"):
        return Outcome("half done", said, record=name)
    if done.state == "reverted":
        return Outcome("undone" if undoes else "not applied", said)
    if undoes:
        return Outcome("not applied", "zino-host was stopped before it took anything back.")
    return Outcome(done.state, said, record=name)
