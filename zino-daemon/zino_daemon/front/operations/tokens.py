"""Making, listing and revoking tokens."""

import asyncio

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.storage.database import to_json
from zino_common.wire.operation import Nothing

from .asked import Asked, Table

MAX_NAMES = 100


async def create(asked: Asked, wanted: api.CreateToken) -> api.NewToken:
    owner = asked.subject
    if owner.uid is None or owner.user.startswith("#"):
        raise ZinoError("not_found", f"{owner.user} has no account, so can have no token")
    for key in ("scopes", "channels", "agents", "jobs"):
        if (names := getattr(wanted, key)) is not None and not 1 <= len(names) <= MAX_NAMES:
            raise ZinoError("bad_request", f"{key}: give 1 to {MAX_NAMES}, or leave it out for all")
    given = {key: value for key, value in vars(wanted).items() if value and key != "name"}
    await asked.audit("create token", f"{wanted.name} {to_json(given)}")
    return await asked.parts.tokens.create(owner, wanted)


async def listing(asked: Asked, _: api.Whose) -> api.Tokens:
    return api.Tokens(await asked.parts.tokens.of(asked.subject.user))


async def revoke(asked: Asked, wanted: api.NamedToken) -> Nothing:
    async def end() -> None:
        await asked.parts.tokens.revoke(user, wanted.name)
        asked.parts.scheduler.cancel_started_by(user, wanted.name)
        for turn in asked.turns.open:
            # A job that it made names it in every run, whoever starts that.
            ticket, own = turn.entry.ticket, not (turn.parent or turn.entry.job)
            if own and (ticket.user, ticket.token) == (user, wanted.name):
                turn.cancel()

    user = asked.subject.user
    await asked.audit("revoke token", wanted.name)
    await asyncio.shield(end())
    return Nothing()


TABLE: Table = {api.TOKEN_CREATE: create, api.TOKEN_LIST: listing, api.TOKEN_REVOKE: revoke}
