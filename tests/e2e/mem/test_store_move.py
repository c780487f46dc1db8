"""Moving an install from SQLite to a real PostgreSQL."""

import json
import sqlite3
import subprocess
from contextlib import closing

import psycopg
import pytest

from support.zino import eventually
from zino_mem.postgres import copying
from zino_mem.postgres.server import Server
from zino_mem.search import text_index
from zino_mem.store import migrations

SERVICES = ["rtr", "mem", "ctx"]


def ok(event):
    assert event["type"] == "done", event
    return event


def say(zino, channel, message):
    zino.model.script("Noted.")
    assert ok(zino.ask(message, channel_id=channel))["stored"]


def said(zino, channel):
    *turns, done = zino.op_events("channel.history", channel_id=channel)
    ok(done)
    return [turn["message"] for turn in turns]


def point(zino, url):
    zino.configure(memory={"store": url})
    ok(zino.op("config.reload"))


def store_check(zino):
    zino.model.script("OK")
    checks = json.loads(zino.cli("doctor", "--json", "--config", zino.config).stdout)["checks"]
    return next(check for check in checks if check["name"] == "store")


def moved(zino):
    done = zino.cli("store", "move", "--json")
    assert done.returncode == 0, done.stderr
    return {t["name"]: (t["copied"], t["skipped"]) for t in json.loads(done.stdout)["tables"]}


def dump(zino):
    with closing(sqlite3.connect(zino.state / "mem/memory.db")) as db:
        return {t.name: db.execute(f"SELECT * FROM {t.name}").fetchall() for t in copying.TABLES}


def test_everything_moves_once_and_a_turn_sent_meanwhile_is_kept(make_zino, postgres):
    zino, url = make_zino().start(), postgres.database()
    assert "memory.store" in zino.cli("store", "move").stderr
    say(zino, "pets", "My heron is\0called \1Gustav\\N.")
    ok(zino.op("channel.fork", channel_id="pets", to="birds"))
    ok(zino.op("memory.save", text="The boiler code is 4471."))
    assert zino.cli("notes", "add", "Tabs, not spaces.").returncode == 0
    assert zino.cli("rules", "add", "Answer briefly.").returncode == 0
    zino.write("shed.md", "# Shed\n\nThe wheelbarrow is behind the shed.\n")
    assert zino.cli("knowledge", "add", zino.folder / "shed.md").returncode == 0
    point(zino, url)
    assert "store move" in store_check(zino)["fix"]
    say(zino, "pets", "Before the move.")
    before = dump(zino)

    Server(url).connect().raw.close()
    with psycopg.connect(url) as blocker:
        blocker.execute("LOCK TABLE bundles")
        mover = subprocess.Popen(zino.cli_command("store", "move"), stdout=subprocess.PIPE)
        eventually(lambda: postgres.sql(url, "SELECT 1 FROM pg_locks WHERE NOT granted"))
        zino.model.script("Noted.")
        meanwhile = zino.connect().send(message="Meanwhile.", channel_id="pets")
        eventually(lambda: sum(v for k, v in zino.op("status").items() if k.startswith("turns_")))
    assert b"now uses PostgreSQL" in mover.communicate()[0]
    with meanwhile:
        assert ok(meanwhile.until("done", "error")[-1])["stored"]

    first = "My heron is\0called \1Gustav\\N."
    assert said(zino, "pets") == [first, "Before the move.", "Meanwhile."]
    assert said(zino, "birds") == [first]
    assert postgres.sql(url, "SELECT count(*) FROM turns") == [(4,)]
    assert "4471" in zino.cli("memory", "search", "boiler").stdout
    assert "Tabs" in zino.cli("notes", "list").stdout
    assert "briefly" in zino.cli("rules", "list").stdout
    passages = "SELECT count(*) FROM memories WHERE kind = 'knowledge' AND \"user\" <> ''"
    assert postgres.sql(url, passages) == [(1,)]
    assert zino.cli("knowledge", "remove", "shed.md").returncode == 0
    assert postgres.sql(url, passages) == [(0,)]
    assert store_check(zino)["ok"]

    ok(zino.op("channel.delete", channel_id="birds"))
    backup = zino.cli("backup", zino.folder / "all.tar.gz", "--config", zino.config)
    assert "pg_dump" in backup.stderr and "every conversation" not in backup.stdout
    zino.stop()
    restore = zino.cli("restore", zino.folder / "all.tar.gz", "--config", zino.config)
    assert restore.returncode == 0 and "pg_restore" in restore.stderr
    zino.start()
    assert moved(zino) == {}
    assert [channel["channel_id"] for channel in zino.op("channel.list")["channels"]] == ["pets"]
    assert dump(zino) == before


def test_a_shared_database_takes_all_or_nothing(make_zino, postgres):
    url = postgres.database()
    other = make_zino(services=SERVICES, memory={"store": url}).start()
    zino = make_zino(services=SERVICES).start()
    for each, message in ((other, "Theirs."), (zino, "Ours.")):
        say(each, "plans", message)
        ok(each.op("memory.save", text="Both know this."))
    point(zino, url)
    refused = zino.cli("store", "move")
    assert refused.returncode == 1 and "channel 'plans'" in refused.stderr
    assert postgres.sql(url, "SELECT count(*) FROM turns") == [(1,)]
    ok(zino.op("channel.rename", channel_id="plans", to="ours"))

    postgres.sql(
        url,
        """CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql
               AS $$ BEGIN new.record = '{}'; RETURN new; END $$;
           CREATE TRIGGER spoil BEFORE INSERT ON turns FOR EACH ROW EXECUTE FUNCTION spoil()""",
    )
    assert "0 of 1 rows of turns" in zino.cli("store", "move").stderr
    assert postgres.sql(url, "SELECT name FROM channels") == [("plans",)]
    postgres.sql(url, "DROP TRIGGER spoil ON turns")

    tables = moved(zino)
    assert (tables["turns"], tables["memories"]) == ((1, 0), (1, 1))
    for each in (other, zino):
        assert (said(each, "plans"), said(each, "ours")) == (["Theirs."], ["Ours."])

    (zino.state / "mem/moved.json").unlink()  # As if it had died just after the commit.
    zino.stop()
    zino.start()
    assert not any(copied for copied, _ in moved(zino).values())


@pytest.fixture
def old_store():
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript("".join(migrations()))
        yield db


def test_each_table_is_moved_or_follows_from_the_memories(old_store):
    names = {name for (name,) in old_store.execute("SELECT tbl_name FROM sqlite_schema")}
    left = names - {table.name for table in copying.TABLES}
    assert {name for name in left if not name.startswith(("memory_te", "vector", "sqlite_"))} == {
        *("unindexed", "scopes", "term_counts", "dead_vectors")
    }


def test_bundles_move_byte_for_byte(old_store, postgres):
    url, packed = postgres.database(), bytes(range(256))
    old_store.execute("INSERT INTO bundles VALUES (7, 'ann', 'abc', 256, 0.1)")
    old_store.execute("INSERT INTO bundle_contents VALUES (7, ?)", (packed,))
    assert [copying.copy(old_store, url)[-1].copied for _ in range(2)] == [1, 0]
    query = "SELECT sha256, packed FROM bundles JOIN bundle_contents USING (id)"
    assert postgres.sql(url, query) == [("abc", packed)]


def test_the_text_index_is_as_if_it_had_been_made_there(old_store, postgres):
    def add(db, name, kind, channel):
        row = f"'ann', 'p', '{name}', '{kind}', 1, '', 0, 'heron {name}', 'owl', {channel}"
        columns = '"user", project, name, kind, time, source, outside, said, answered, channel'
        db.execute(f"INSERT INTO memories ({columns}) VALUES ({row})")

    def index_after_move():
        with closing((target := Server(url := postgres.database()).connect()).raw):
            add(target, "theirs", "exchange", "NULL")
            text_index.advance(target, "ann")
            copying.copy(old_store, url)
            waiting = len(target.execute("SELECT id FROM unindexed").fetchall())
            text_index.advance(target, "ann")
            queries = ["id, memories, length FROM scopes", "* FROM memory_terms"]
            queries += ["* FROM term_counts", "* FROM postings"]
            return waiting, [set(target.execute(f"SELECT {query}")) for query in queries]

    old_store.execute("INSERT INTO scopes (id, user, project) VALUES (41, 'ann', 'p')")
    old_store.execute(
        "INSERT INTO channels (id, user, name, project, last_used) VALUES (9, 'ann', 'c', 'p', 1)"
    )
    add(old_store, "said", "exchange", 9)
    add(old_store, "added", "exchange", "NULL")
    add(old_store, "known", "fact", 9)
    waiting, made = index_after_move()
    text_index.advance(old_store, "ann")
    assert (waiting, index_after_move()) == (3, (0, made))
