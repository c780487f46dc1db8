"""The calls between processes and the commits of a warm turn. Raise them only for cause."""

import sys
from collections import Counter

import pytest

from support.model import Model, bash
from support.zino import Zino

# In every process, this notes each call that it serves and each transaction that it commits.
COUNTER = """
import os, sys
from zino_common.storage import database
from zino_common.wire.peer import Peer

def note(line):
    with open(os.path.join(os.path.dirname(__file__), "log"), "a") as log:
        print(line, file=log)

def receive(self, message, original=Peer.receive):
    if self.connection.trusted and "op" in message and message["op"] != "health":
        note(message["op"])
    original(self, message)

def commit(self, group, original=database.Database._commit):
    if group and self._file.db.in_transaction or self.path.name == "audit.db" and group:
        note(f"commit {self.path.name}")
    original(self, group)

Peer.receive, database.Database._commit = receive, commit
database._LATER_SECONDS = 3600
if "zino_mem" in sys.orig_argv:
    from zino_mem import search
    search._INDEX_SECONDS = 3600
"""
# So that a slow machine makes no more commits than a fast one.
DAEMON = """
from zino_daemon import __main__
from zino_daemon.turn import pipeline
pipeline._ANSWER_SAVED_WITHIN = 3600
__main__.main()
"""

PLAIN = {
    **dict.fromkeys(["channel.open", "context.build", "turn.store"], 1),
    **dict.fromkeys(["agent.step", "turn.continue", "model.generate"], 1),
    "commit journal.db": 2,
    "commit memory.db": 1,
}
ROUND = {
    **dict.fromkeys(["agent.step", "turn.continue", "model.generate"], 1),
    **dict.fromkeys(["tool.execute", "call.permit"], 1),
    "commit journal.db": 2,
    "commit audit.db": 2,
}


@pytest.fixture(scope="module")
def cost(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("counter"), Model()
    (folder / "sitecustomize.py").write_text(COUNTER)
    zino = Zino(model, memory={"consolidate": False})
    zino.env["PYTHONPATH"], zino.command = str(folder), [sys.executable, "-c", DAEMON]

    def cost(rounds):
        (folder / "log").write_text("")
        model.script(*(bash(f"echo {number}") for number in range(rounds)), "Fine.")
        assert zino.op("turn.run", message="How is it?", channel_id="c")["tool_calls"] == rounds
        zino.op("note.list")  # It waits until the turn is stored.
        return Counter((folder / "log").read_text().splitlines()) - Counter(["note.list"])

    with zino.running():
        for _ in range(2):
            cost(1)
        yield cost


def test_a_plain_turn(cost):
    assert cost(0) == PLAIN


def test_each_round_of_bash(cost):
    assert cost(1) == Counter(PLAIN) + Counter(ROUND) + Counter(["tool.end_turn"])
    assert cost(2) - cost(1) == ROUND
