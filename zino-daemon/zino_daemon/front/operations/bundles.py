"""A user's own definitions, on their way to zino-mem."""

from collections import Counter
from dataclasses import replace
from functools import partial

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.wire.operation import Nothing

from .asked import Asked, Table
from .data import pass_on

MAX_AT_ONCE = 8
"""For each user, since zino-mem holds every bundle that is on its way."""

_sending = Counter[str]()


async def put(asked: Asked, wanted: api.NamedBundle) -> Nothing:
    memory, user = asked.parts.services.require("mem"), asked.caller.user
    if _sending[user] >= MAX_AT_ONCE:
        raise ZinoError("busy", f"you are sending {MAX_AT_ONCE} bundles already; wait for one")
    _sending[user] += 1
    try:
        async with (
            asked.parts.tickets.issue(asked.ticket()) as ticket,
            memory.stream(api.BUNDLE_PUT, wanted, ticket) as stream,
        ):
            async for piece in asked.request.incoming():
                await stream.send(piece)
                if stream.outcome:
                    break
            await stream.send(None)
            return await stream.result()
    finally:
        _sending[user] -= 1


async def check(asked: Asked, wanted: api.Digests) -> api.BundleProblems:
    executor = asked.parts.services.require("exc")
    async with asked.parts.tickets.issue(replace(asked.ticket(), bundles=wanted.bundles)) as ticket:
        return await executor.call(api.BUNDLE_CHECK, wanted, ticket)


async def follow(asked: Asked, wanted: api.OwnBundle) -> api.Digests:
    # A token that is only for some agents may name no bundle.
    if not asked.parts.services.may_share_store or asked.reach.agents:
        return api.Digests([wanted.sha256] if wanted.sha256 else [])
    followed: api.Digests = await pass_on("mem", api.BUNDLE_FOLLOW, asked, wanted)
    return followed


TABLE: Table = {
    api.BUNDLE_FOLLOW: follow,
    api.BUNDLE_MISSING: partial(pass_on, "mem", api.BUNDLE_MISSING),
    api.BUNDLE_PUT: put,
    api.BUNDLE_CHECK: check,
}
