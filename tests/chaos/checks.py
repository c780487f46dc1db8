"""What must hold after a storm. Each check yields a line for each breach."""

import json
import os
import re
import sqlite3
import time
from collections import Counter, defaultdict
from contextlib import closing

from support.zino import eventually

from . import processes, script
from .storm import JOBS, MAILING

_NOT_LOST = "Outcome unknown|That was|exit status 137"


def job_runs(storm):
    """Once all have been reported."""
    with closing(sqlite3.connect(storm.zino.state / "daemon/journal.db")) as db:
        eventually(lambda: not db.execute("SELECT 1 FROM job_runs WHERE NOT settled").fetchall())

    def is_drained():
        left = storm.zino.op("outbox.list")["deliveries"]
        waiting = [each["delivery_id"] for each in left if each["state"] != "failed"]
        storm.zino.op("outbox.retry", delivery_ids=waiting)  # Which spares the pauses.
        return not waiting

    eventually(is_drained)
    return [run for job in JOBS for run in storm.zino.op("job.runs", name=job, limit=1000)["runs"]]


def _subjects(storm):
    return [mail.message["Subject"] for mail in storm.mail.received]


def _stored(storm):
    """The ids of the turns in the history that have each message."""
    found = {}
    for channel in storm.zino.op("channel.list")["channels"]:
        events = storm.zino.op_events(
            "channel.history", channel_id=channel["channel_id"], limit=100
        )
        for turn in events[:-1]:
            found.setdefault(turn["message"], []).append(turn["turn_id"])
    return found


def lost(storm):
    stored, subjects = _stored(storm), set(_subjects(storm))
    for sent in storm.sent:
        message = script.message(sent.number, sent.kind)
        if sent.answer != script.replies(sent.number, sent.kind)[-1][0]:
            yield f"{sent} did not get its answer"
        elif sent.channel and sent.turn_id not in stored.get(message, []):
            yield f"{sent} is not in its channel's history"
    for number, kind, step, text in storm.script.results:
        if (kind, step) == ("delegate", 1) and f"That was all of {number}," not in text:
            yield f"turn {number} did not get its sub-agent's answer: {text!r}"
        elif (kind, step) == ("mail", 1) and "accepted it" in text:
            if f"effect-{number}-sent" not in subjects:
                yield f"turn {number} was told that its mail was sent, but none came"
        elif f"effect-{number}-" not in text and not re.search(_NOT_LOST, text):
            yield f"turn {number} lost its call {step}: {text!r}"


def doubled(storm):
    for message, turn_ids in _stored(storm).items():
        if len(turn_ids) > 1 and not message.startswith(("A probe", "ZINO job")):
            yield f"{message!r} is stored {len(turn_ids)} times"
    for sent in storm.sent:
        expected = "".join(text for text, _ in script.replies(sent.number, sent.kind))
        # A client that was away may have missed a step's text, but never has any twice.
        if any(sent.shown.count(line) > 1 for line in expected.split("\n")):
            yield f"{sent} was shown text twice"
        elif sent.answer and not sent.shown.strip().endswith(sent.answer):
            yield f"{sent} was shown something other than its answer"


def repeated_effects(storm):
    """A sessionless turn's workspace is gone, but its calls have shown the model its file."""
    files = [path.read_text() for path in storm.zino.state.glob("exc/workspaces/*/*/*/effects-*")]
    told = [text for *_, text in storm.script.results]
    for text in [*files, *told, " ".join(storm.notes), " ".join(_subjects(storm))]:
        for effect, count in Counter(re.findall(r"effect-\d+-\w+", text)).items():
            if count > 1:
                yield f"{effect} happened {count} times"


def arrivals(storm):
    """By way, and then by run, whether each that came was marked as a repeat."""
    posts, mails = defaultdict(list), defaultdict(list)
    for seen in (seen for seen in storm.site.seen if seen.body):
        posts[json.loads(seen.body)["run_id"]].append("X-ZINO-Repeat" in seen.headers)
    for message in (mail.message for mail in storm.mail.received):
        mails[message["Message-ID"][1:].partition("@")[0]].append("X-ZINO-Repeat" in message)
    return {"posted": posts, "mailed": mails}


def reports(storm):
    """Each arrives by each way, and all but its first arrival are marked as repeats."""
    runs, came = job_runs(storm), arrivals(storm)
    for run_id in {*storm.run_ids, *came["posted"]} - {run["run_id"] for run in runs}:
        yield f"the run {run_id} has no record"
    for run in (run for run in runs if run["outcome"] != "skipped"):
        if run["outcome"] != "ok" or run["undelivered"]:
            yield f"{run} did not end well"
        for way in ["posted", "mailed"] if run["job"] in MAILING else ["posted"]:
            repeats = came[way][run["run_id"]]
            if not repeats or repeats.count(False) > 1:
                yield f"{run} was {way} {repeats.count(False)} times"


def undos(storm):
    for undo in storm.undos:
        earlier, later = storm.written(undo.earlier), storm.written(undo.later)
        if earlier != undo.before[0]:
            yield f"{undo} also took back the turn before"
        if undo.error is None and later is not None:
            yield f"{undo} is said to be done, and left {later!r}"
        elif undo.error and "outcome is unknown" not in undo.error and later != undo.before[1]:
            yield f"{undo} is said to have failed, and changed a file"


def stuck(storm, seconds=60):
    job_runs(storm)  # The storm doesn't wait for them.
    for turn in storm.zino.op("turn.list")["turns"]:
        yield f"{turn['message']!r} is still open"
    for approval in storm.zino.op("approval.list")["approvals"]:
        yield f"{approval['title']!r} still waits for an answer"
    for channel in sorted({sent.channel for sent in storm.sent if sent.channel}):
        probe = {"message": "A probe.", "channel_id": channel, "tools": [], "timeout": seconds}
        if (end := storm.zino.op("turn.run", **probe))["type"] != "done":
            yield f"the channel {channel} does not answer: {end['message']}"


def strays(storm, seconds=10):
    """It stops ZINO, so it comes last."""
    storm.zino.stop()
    deadline = time.monotonic() + seconds
    while (left := _living(storm)) and time.monotonic() < deadline:
        time.sleep(0.05)
    for pid, command in left.items():
        yield f"process {pid} is left: {command[:200]}"


def _living(storm):
    below = processes.below(os.getpid())
    return {pid: command for pid, command in below.items() if pid not in storm.bystanders}


def crashes(storm):
    if "Traceback" in storm.zino.log:
        yield "the log holds a traceback"


ALL = (reports, lost, doubled, repeated_effects, undos, stuck, strays, crashes)
