"""What a service may ask of the daemon, over a real connection."""

import asyncio
import contextlib
from dataclasses import replace
from inspect import getmembers
from types import SimpleNamespace

import pytest

from zino_common import api, ops
from zino_common.config.settings import SERVICES, Settings
from zino_common.errors import ZinoError
from zino_common.service.tickets import Tickets
from zino_common.wire import transport
from zino_common.wire.connection import Connection
from zino_common.wire.operation import Nothing, Op, Ticket
from zino_common.wire.peer import Peer
from zino_daemon.access import service_handlers

ANN = Ticket("", "ann", "ann", "default")
ALLOWED = {
    "agr": {ops.CONTINUE, ops.PAST, ops.FIND_ROLE, ops.RUN_STEP},
    "ctx": {ops.RECENT, ops.VIEW, ops.SAVE_COMPACTION, ops.RECALL, ops.RECALL_AGAIN}
    | {ops.MODEL_FACTS, ops.COMPLETE},
    "mem": {ops.EMBED, ops.PERMIT, ops.MODEL_FACTS, ops.COMPLETE},
    "sys": {ops.FETCH_BUNDLE},
    "exc": {ops.FETCH_BUNDLE, ops.PERMIT},
}


class Services:
    def __init__(self):
        self.links, self.settings, self.seen = {}, Settings(), []

    def require(self, name):
        async def relay(op, arguments, ticket, request):
            self.seen.append((name, ticket.user))
            return ops.StoredTurns([])

        return SimpleNamespace(relay=relay)


@contextlib.asynccontextmanager
async def calling_as(name):
    tickets, services = Tickets(), Services()
    ours, theirs = [Connection(await transport.adopt(e), trusted=True) for e in transport.pair()]
    services.tickets = tickets
    daemon = Peer(theirs, service_handlers(services, None).get(name, {}), name)
    service = Peer(ours, {}, "zino-daemon")
    running = asyncio.gather(daemon.run(), service.run())
    yield service, tickets, services
    service.close()
    await running


async def refusal(call):
    with pytest.raises(ZinoError) as caught:
        await call
    return caught.value.code


@pytest.mark.parametrize("name", SERVICES)
def test_a_service_may_call_only_its_own_operations(name):
    known = {op for _, op in getmembers(ops) + getmembers(api) if isinstance(op, Op)}

    async def scenario():
        async with calling_as(name) as (service, _, _):
            return {op: await refusal(service.call(op, Nothing())) for op in known}

    codes = asyncio.run(scenario())
    assert {op for op in known if codes[op] != "unknown_op"} == ALLOWED.get(name, set())


def test_a_ticket_means_what_was_issued_and_only_while_it_lasts():
    async def scenario():
        async with calling_as("ctx") as (ctx, tickets, services):
            async with tickets.issue(ANN) as ticket:
                await ctx.call(ops.RECENT, ops.Recent(1), replace(ticket, user="bob"))
            for shown in (ticket, replace(ticket, key="unknown"), None):
                assert await refusal(ctx.call(ops.RECENT, ops.Recent(1), shown)) == "forbidden"
            assert services.seen == [("mem", "ann")]

    asyncio.run(scenario())


def test_only_a_workflows_ticket_runs_a_step():
    async def scenario():
        async with calling_as("agr") as (agr, tickets, _), tickets.issue(ANN) as ticket:
            return await refusal(
                agr.call(ops.RUN_STEP, ops.StepQuestion("a", 1, "Hi.", False), ticket)
            )

    assert asyncio.run(scenario()) == "forbidden"
