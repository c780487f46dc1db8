import contextlib
import sqlite3

from support.conversation import is_utility
from support.zino import eventually

SAID = ["My cat is called Biscotti.", "What is an inode?", "The boiler code is 4417."]
FINDINGS = "FACT: The boiler code is 4417.\nFACT: The cat is called Biscotti."


def test_a_fact_has_the_place_and_time_of_its_own_turn(make_zino):
    zino = make_zino(memory={"quiet_seconds": 3600}, model_settings={"profile": "small"}).start()
    zino.model.default = lambda body: FINDINGS if is_utility(body) else "Perhaps it is ginger."
    for message in SAID:
        zino.ask(message, channel_id="c")
    zino.configure(memory={"quiet_seconds": 0.05})
    zino.op("config.reload")
    zino.ask("Why?", channel_id="c")
    eventually(lambda: zino.op("memory.list", kinds=["fact"])["results"])

    query = """SELECT fact.answered, turn.said FROM memories AS fact JOIN memories AS turn
               USING (channel, first_token, end_token, time)
               WHERE fact.kind = 'fact' AND turn.kind = 'exchange' ORDER BY 1"""
    with contextlib.closing(sqlite3.connect(next(zino.state.rglob("memory.db")))) as db:
        assert db.execute(query).fetchall() == [
            ("The boiler code is 4417.", SAID[2]),
            ("The cat is called Biscotti.", SAID[0]),
        ]
    (read,) = map(str, filter(is_utility, zino.model.requests))
    assert not any(word in read for word in ("ginger", "inode")), "a small model is spared these"
