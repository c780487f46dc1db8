"""Who is behind a token, with accounts that change."""

import asyncio
from collections import Counter
from dataclasses import replace
from inspect import getmembers

import pytest

from zino_common import api
from zino_common.config.settings import Settings, SharedChannel
from zino_common.errors import ZinoError
from zino_common.policy.callers import Caller
from zino_common.policy.scopes import NEEDS
from zino_common.storage.database import Database
from zino_common.wire.operation import Op
from zino_daemon.authority import tokens
from zino_daemon.front import session
from zino_daemon.journal import MIGRATIONS

ANN = Caller(54321, "ann", frozenset({"zino"}))


def test_each_operation_has_a_scope_or_is_kept_from_tokens_on_purpose():
    offered = (op for _, op in getmembers(api) if isinstance(op, Op))
    assert {op.name for op in offered if op not in NEEDS} == {
        *("plan.permit", "plan.report", "action.permit"),
        *("token.create", "token.list", "token.revoke", "config.reload", "mcp.approve"),
        *("tool.look", "tool.permit", "tool.started", "tool.result", "audit.verify", "store.move"),
        *("job.follow_rules", "channel.adopt", "token.use"),
        *("bridge.pair", "bridge.report"),
    }


def test_a_token_of_roots_is_an_ordinary_user():
    root, settings = Caller(0, "root"), Settings(channels={"team": SharedChannel("staff")})
    held = replace(root, token="web")
    assert root.ticket(settings, "team").owner == "group:staff"
    assert held.ticket(settings, "team").owner == "root"
    assert not (held.is_root or held.administers or held.in_any(["adm"]))


@pytest.mark.parametrize(
    "later", [Caller(ANN.uid, "ann"), Caller(ANN.uid, "#54321"), replace(ANN, user="bob")]
)
def test_an_open_request_ends_when_its_user_leaves(tmp_path, monkeypatch, later):
    accounts = {ANN.uid: ANN}

    async def identify(uid):
        return accounts[uid]

    async def scenario():
        store = tokens.Tokens(Database(tmp_path / "db", MIGRATIONS))
        made = await store.create(ANN, api.CreateToken("web"))
        watching = asyncio.create_task(store.watch_accounts())
        try:
            async with store.holding(tokens.digest_of(made.token)) as holder:
                accounts[holder.caller.uid] = later
                await asyncio.Event().wait()
        finally:
            watching.cancel()

    monkeypatch.setattr(tokens, "identify", identify)
    monkeypatch.setattr(tokens, "_RECHECK_SECONDS", 0.01)
    with pytest.raises(ZinoError) as caught:
        asyncio.run(scenario())
    assert caught.value.code == "unauthorized"
    assert accounts[ANN.uid] == later


def test_a_connection_counts_for_one_user_at_a_time():
    counts = Counter({2: session.MAX_CONNECTIONS_PER_USER})
    connection = session.Session(None, None, None, None, 7, counts)
    connection.count_for(7)
    connection.count_for(1)
    assert (counts[7], counts[1]) == (0, 1)
    with pytest.raises(ZinoError, match="connections open"):
        connection.count_for(2)
    connection.close()
    assert +counts == {2: session.MAX_CONNECTIONS_PER_USER}
