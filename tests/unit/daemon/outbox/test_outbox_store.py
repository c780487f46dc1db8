import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

from zino_common import api
from zino_common.storage.database import Database
from zino_daemon.journal import MIGRATIONS
from zino_daemon.outbox import Outbox, store
from zino_daemon.outbox.entry import Content


@pytest.fixture
def db():
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(";".join(MIGRATIONS))
        yield db


def add(db, report_id, job="watch", user="ada", text="Text."):
    db.execute("INSERT INTO job_runs VALUES (?, ?, ?, 'ok', 1, '{}')", (report_id, user, job))
    report = api.ChatReport(report_id, 1, "Subject", text, job=job)
    store.add(db, user, Content(report), [("mail", "")])


def queued(db):
    return [entry.report_id for entry in store.entries(db)]


def test_a_full_outbox_loses_what_failed_and_then_the_noisiest_jobs_oldest(db, monkeypatch):
    monkeypatch.setattr(store, "MAX_ENTRIES", 4)
    add(db, "other", user="bob")
    add(db, "rare", job="rare")
    add(db, "n1")
    add(db, "refused", job="refused")
    db.execute("UPDATE outbox SET state = 'failed' WHERE report_id = 'refused'")
    for report_id in ("n2", "n3", "n4"):
        add(db, report_id)
    assert queued(db) == ["other", "rare", "n2", "n3", "n4"]
    assert "full outbox" in store.undelivered(db, "n1")[0]
    db.execute("DELETE FROM job_runs WHERE run_id = 'n1'")
    assert store.undelivered(db, "n1") == []


def test_large_reports_fill_it_sooner(db, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 5000)
    for report_id in "abc":
        add(db, report_id, text="é" * 1000)
    assert queued(db) == ["b", "c"]


def test_a_round_reads_only_the_head_of_a_long_queue_and_what_needs_a_word(db):
    for report_id in ("head", "behind", "busy", "expired", "reached", "new"):
        add(db, report_id)
    db.execute("UPDATE outbox SET problem = 'down' WHERE report_id != 'new'")
    db.execute("UPDATE outbox SET expires = 1 WHERE report_id = 'expired'")
    db.execute("UPDATE outbox SET reached = 'a' WHERE report_id = 'reached'")
    assert set(queued(db)) - {entry.report_id for entry in store.to_decide(db, {3})} == {"behind"}


def test_only_a_person_cuts_short_a_wait_that_the_other_side_asked_for(db):
    add(db, "backing off")
    add(db, "told")
    db.execute("UPDATE outbox SET due = 9, told_to_wait = report_id = 'told'")
    store.hasten(db, "ada", "watch")
    store.recover(db)
    assert [entry.due for entry in store.entries(db)] == [0, 9]
    store.renew(db, store.entries(db)[1])
    assert store.entries(db)[1].due == 0


def test_news_goes_once_to_each_live_chat_account_or_to_the_one_named(tmp_path):
    tokens = {"phone": {"chat": "t:1"}, "desk": {"chat": "m:2"}, "web": {"chat": None}}
    tokens["old"] = {"chat": "t:3", "expires": 1}

    async def told():
        database = Database(tmp_path / "journal.db", MIGRATIONS)
        for name, token in tokens.items():
            statement = "INSERT INTO tokens VALUES (?1, 'ada', ?1, 1, NULL, ?2)"
            await database.execute(statement, name, json.dumps(token))
        outbox = Outbox(database)
        for user, report_id, token in [("ada", "all", None)] * 2 + [
            ("ada", "one", "phone"),
            ("bob", "none", None),
        ]:
            await outbox.tell_chats(user, api.ChatReport(report_id, 1, "Subject", "Text."), token)
        return sorted((entry.report_id, entry.token) for entry in await outbox.entries())

    assert asyncio.run(told()) == [("all", "desk"), ("all", "phone"), ("one", "phone")]
