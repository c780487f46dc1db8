"""What only a store that hosts share can meet."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import psycopg
import pytest

from support.postgres import PASSWORD
from zino_common import api, ops
from zino_common.config.settings import Memory
from zino_common.errors import ZinoError
from zino_common.prompt.record import Text, Turn
from zino_common.service.utility import Reader
from zino_common.wire.operation import Nothing, Ticket
from zino_mem import channels, consolidation, history, leases, memories, recall, rules
from zino_mem.postgres import database
from zino_mem.postgres.database import Postgres
from zino_mem.postgres.server import Server
from zino_mem.search import Search, embedded_index, vectors
from zino_mem.store import Store

ADA = Ticket("key", "ada", "ada", "default", "general", turn_id="t1")
OTHER = replace(ADA, turn_id="t2")
TURN = Turn("t1", 1.0, "Where is the teapot?", [Text("On the documents.")], "answer")


class Letters:
    name, relevant_from = "letters", None

    def __init__(self, configuration):
        pass

    async def embed(self, request, texts):
        return [[1.0 + text.count(letter) for letter in "aeiou"] for text in texts]


def another_version(db, ticket=ADA):
    return rules._keep(db, ticket, rules.in_force(db, ticket), "added", {"r1": "x"})


@pytest.fixture
def url(postgres):
    return postgres.schema()


@pytest.fixture
def hosts(url):
    made = [Store(), Store()]
    for host in made:
        host.database = Postgres(url)
    yield made
    for host in made:
        host.database.close()


def do(host, work, ticket, *arguments):
    return asyncio.run(host.run(ticket.owner, lambda db: work(db, ticket, *arguments)))


def test_hosts_migrate_at_once_and_refuse_a_newer_format(url, hosts, postgres):
    together = threading.Barrier(4)

    def connect(_):
        together.wait()
        Server(url).connect().raw.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(connect, range(4)))
    assert postgres.sql(url, "SELECT version FROM zino_format, vector_collection") == [(2,)]
    asyncio.run(hosts[0].database.check())
    postgres.sql(url, "UPDATE zino_format SET version = 99")
    for host in hosts:  # One that is connected, and one that is not.
        with pytest.raises(ZinoError, match="has format 99"):
            do(host, history.open_channel, ADA, ops.OpenChannel())
    assert postgres.sql(
        url, "SELECT version, (SELECT count(*) FROM channels) FROM zino_format"
    ) == [(99, 0)]


@pytest.mark.parametrize("password", ["qq@zz", "qq/zz", "qq%zz", "qq zz%", "qqzz"])
def test_no_error_shows_a_password(postgres, password):
    url = postgres.url("postgres").replace(PASSWORD, password)
    with pytest.raises(ZinoError, match=r"%40|authentication failed") as caught:
        asyncio.run(Postgres(url)._submit(lambda db: None, 0))
    assert "qq" not in caught.value.message and "zz" not in caught.value.message


def test_the_wait_for_a_server_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "WAIT_SECONDS", 0.2)
    store = Postgres(f"postgresql:///zino?host={tmp_path}")
    asyncio.run(store.check())
    with pytest.raises(ZinoError, match="cannot reach PostgreSQL") as caught:
        asyncio.run(store.execute("SELECT 1"))
    assert caught.value.code == "unavailable"
    assert "database.conf" in caught.value.message


@pytest.mark.parametrize("committed", [False, True])
def test_work_is_done_once_if_the_connection_is_lost_at_its_commit(hosts, monkeypatch, committed):
    asyncio.run(hosts[0].database.check())
    commit = psycopg.Connection.commit

    def cut(raw):
        monkeypatch.undo()
        if committed:
            commit(raw)
        raw.execute("SELECT pg_terminate_backend(pg_backend_pid())")

    monkeypatch.setattr(psycopg.Connection, "commit", cut)
    assert do(hosts[0], another_version, ADA).version == 1
    assert do(hosts[1], rules.in_force, ADA).rules == ["x"]


def test_hosts_that_work_at_once_lose_and_double_nothing(hosts, url, postgres, monkeypatch):
    monkeypatch.setattr(vectors.choices, "embedder", lambda wanted: lambda: Letters(wanted))
    monkeypatch.setattr(vectors, "_BATCH", 3)
    request = SimpleNamespace(ticket=replace(ADA, turn_id=None))

    async def work(number, host):
        host.search = Search(host.database, ops.Configuration(memory=Memory(embedder="letters")))
        for n in range(6):
            await host.run("ada", another_version)
            await recall.save(host, request, api.Save(f"tea {n}"))
            await recall.save(host, request, api.Save(f"tea {n} of host{number}"))
        await host.search.close()

    async def scenario():
        await asyncio.gather(*map(work, range(2), hosts))

    asyncio.run(scenario())
    assert do(hosts[0], rules.in_force, ADA).version == 12
    query = """SELECT (SELECT memories FROM scopes), (SELECT count(*) FROM vectors),
                      (SELECT count(*) FROM vectors JOIN memories USING (id))"""
    assert postgres.sql(url, query) == [(18, 18, 18)]


def test_vectors_of_two_embedders_never_mix(hosts, url, postgres, monkeypatch, caplog):
    request = SimpleNamespace(ticket=replace(ADA, turn_id=None))

    async def scenario():
        for host, name in zip(hosts, ["old", "new"], strict=True):
            kind = type("Embedder", (Letters,), {"name": name})
            monkeypatch.setattr(vectors.choices, "embedder", lambda c, kind=kind: lambda: kind(c))
            host.search = Search(host.database, ops.Configuration(memory=Memory(embedder=name)))
            await recall.save(host, request, api.Save(f"tea {name}"))
        await recall.save(hosts[0], request, api.Save("tea at last"))
        return await recall.search(hosts[0], request, api.Search(query="tea"))

    assert len(asyncio.run(scenario()).results) == 3
    assert postgres.sql(url, "SELECT count(*) FROM vectors") == [(2,)]
    assert "another host has replaced the vectors" in caplog.text


def test_a_host_notices_vectors_that_another_removed(hosts, monkeypatch):
    monkeypatch.setattr(embedded_index, "_BLOCK", 2)
    a, b = (embedded_index.EmbeddedIndex(host.database) for host in hosts)
    asyncio.run(a.add(1, {1: [1, 0], 2: [0, 1]}))
    assert list(asyncio.run(a.nearest(1, [1, 0], 5))) == [1, 2]
    asyncio.run(b.remove([1]))
    assert list(asyncio.run(a.nearest(1, [1, 0], 5))) == [2]


def test_only_one_host_consolidates_a_batch(hosts):
    do(hosts[0], leases.take, ADA, 60)
    do(hosts[0], history.store_turn, ADA, TURN)
    reader = Reader(1000, False)
    batches = [do(host, consolidation._next_batch, ADA, reader) for host in hosts]
    kept = [
        do(host, consolidation._keep, ADA, batch, [("fact", f"fact {id(host)}", 0)], reader)
        for host, batch in zip(hosts, batches, strict=True)
    ]
    assert kept == [True, False]
    assert len(do(hosts[0], memories.newest, ADA, api.ListMemories(kinds=["fact"])).results) == 1


def test_a_lease_that_ran_out_holds_until_another_takes_it(hosts):
    a, b = hosts
    assert do(a, leases.take, ADA, 0).granted
    renewal = ops.RenewLeases(["t1"], 60)
    assert asyncio.run(a.database.run(lambda db: leases.renew(db, renewal))) == []
    assert not do(b, leases.take, OTHER, 60).granted
    assert do(a, leases.take, ADA, 0).granted
    assert do(b, leases.take, OTHER, 60).granted
    assert asyncio.run(a.database.run(lambda db: leases.renew(db, renewal))) == ["t1"]

    with pytest.raises(ZinoError, match="another host has taken"):
        do(a, history.save_compaction, ADA, ops.Compaction())
    for _ in range(2):
        do(a, history.store_turn, ADA, TURN)
    for _ in range(2):  # As after an acknowledgement that was lost.
        do(b, history.store_turn, OTHER, replace(TURN, turn_id="t2"))
    listed = do(a, channels.listed, replace(ADA, channel=None), Nothing()).channels
    assert {each.channel_id: each.turns for each in listed} == {"late-t1": 1, "general": 1}
