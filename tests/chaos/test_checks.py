"""Each check finds the breach that it is for, in a real ZINO that was clean a moment before."""

import asyncio
import os
import subprocess
import threading
import urllib.request
from dataclasses import replace

import pytest

from support.model import Say

from . import checks, processes
from .storm import Sent, Storm


@pytest.fixture
def storm():
    storm = Storm(seed=1, turns=3)
    asyncio.run(storm.run())
    yield storm
    storm.close()
    storm.zino.remove()


def test_a_turn_missing_from_the_history_is_lost(storm):
    assert not list(checks.lost(storm))
    storm.zino.op("channel.delete", channel_id="c0")
    assert len(list(checks.lost(storm))) == 3


def test_a_turn_run_again_is_doubled_and_so_are_its_effects(storm):
    assert not [*checks.doubled(storm), *checks.repeated_effects(storm)]
    asyncio.run(storm.send(replace(storm.sent[0], answer=None), "another id"))
    assert "stored 2 times" in next(checks.doubled(storm))
    assert "happened 2 times" in next(checks.repeated_effects(storm))


def test_a_mail_that_comes_twice_or_never_is_found(storm):
    asyncio.run(storm.send(Sent(99, "mail", None), "mail"))
    assert not [*checks.lost(storm), *checks.repeated_effects(storm)]
    asyncio.run(storm.send(Sent(99, "mail", None), "another id"))
    assert "effect-99-sent happened 2 times" in checks.repeated_effects(storm)
    storm.mail.received.clear()
    assert "none came" in next(checks.lost(storm))


def test_a_report_that_comes_twice_or_never_is_found(storm):
    assert not list(checks.reports(storm))
    (post,) = storm.site.seen
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(storm.site.url, post.body)
    storm.mail.received.clear()
    posted, mailed = checks.reports(storm)
    assert posted.endswith("posted 2 times") and mailed.endswith("mailed 0 times")


def test_an_undo_that_is_done_twice_is_found(storm):
    assert not list(checks.undos(storm))
    (undo,) = storm.undos
    storm.zino.op("workspace.undo", channel_id=undo.later.channel)
    assert "also took back the turn before" in next(checks.undos(storm))


def test_a_channel_behind_an_endless_turn_is_stuck(storm):
    assert not list(checks.stuck(storm))
    storm.model.script(Say([release := threading.Event()]))
    storm.zino.op("turn.start", message="Hang.", channel_id="c0")
    found = list(checks.stuck(storm, seconds=1))
    release.set()
    assert "still open" in found[0]
    assert "does not answer" in found[1]


def test_a_process_that_outlived_its_parent_is_a_stray(storm):
    assert not list(checks.strays(storm))
    with subprocess.Popen(["sh", "-c", "exec 3<&0; cat <&3 &"], stdin=subprocess.PIPE) as parent:
        parent.wait()
        assert len(list(checks.strays(storm, seconds=0.2))) == 1


def test_a_process_is_seen_in_the_middle_of_an_exec():
    again = 'exec sh -c "$0" "$0"'
    with subprocess.Popen(["sh", "-c", again, again]) as process:
        seen = [process.pid in processes.below(os.getpid()) for _ in range(1000)]
        process.kill()
    assert all(seen)
