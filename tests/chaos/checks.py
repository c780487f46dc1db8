"""What must hold after a storm. Each check yields a line for each breach."""

import os
import re
import time
from collections import Counter

from . import processes, script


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
    stored = _stored(storm)
    for sent in storm.sent:
        message = script.message(sent.number, sent.kind)
        if sent.answer != script.replies(sent.number, sent.kind)[-1][0]:
            yield f"{sent} did not get its answer"
        elif sent.channel and sent.turn_id not in stored.get(message, []):
            yield f"{sent} is not in its channel's history"
    for number, kind, step, text in storm.script.results:
        if (kind, step) == ("delegate", 1) and f"That was all of {number}," not in text:
            yield f"turn {number} did not get its sub-agent's answer: {text!r}"
        elif f"effect-{number}-" not in text and not re.search("Outcome unknown|That was", text):
            yield f"turn {number} lost its call {step}: {text!r}"


def doubled(storm):
    for message, turn_ids in _stored(storm).items():
        if len(turn_ids) > 1 and "probe" not in message:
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
    for text in [*files, *told, " ".join(storm.notes)]:
        for effect, count in Counter(re.findall(r"effect-\d+-\w+", text)).items():
            if count > 1:
                yield f"{effect} happened {count} times"


def stuck(storm, seconds=60):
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


ALL = (lost, doubled, repeated_effects, stuck, strays, crashes)
