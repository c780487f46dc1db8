"""Keeps tokens as hashes, and ends what one is doing once it no longer holds."""

import asyncio
import contextlib
import hashlib
import json
import os
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from sqlite3 import Connection
from typing import get_args

from zino_common import api, clock
from zino_common.errors import NOT_ADMITTED, ZinoError, advise
from zino_common.policy.callers import Caller, admitting_group, identify
from zino_common.storage.database import Database, to_json
from zino_common.typed import decode

MAX_TOKENS = 100
"""For each user."""

_RECHECK_SECONDS = 5
_USE_NOTED_SECONDS = 3600
_ENDED = "this token is unknown, has expired or was revoked; `zino-cli token create` makes one"


@dataclass
class Holder:
    caller: Caller
    token: api.Token


def digest_of(secret: str) -> str:
    """A token is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._requests: dict[asyncio.Timeout, str] = {}
        """Those that are open, each with its token's digest."""

    async def create(
        self, owner: Caller, wanted: api.CreateToken, chat: str | None = None
    ) -> api.NewToken:
        now, secret = time.time(), f"zino_{os.urandom(32).hex()}"
        scopes = [s for s in get_args(api.TokenScope) if s in (wanted.scopes or [s])]
        narrowing = (scopes, wanted.channels, wanted.agents, wanted.jobs)
        expires = clock.latest() + wanted.seconds if wanted.seconds else None
        token = api.Token(wanted.name, owner.user, *narrowing, now, expires, chat=chat)
        row = (digest_of(secret), owner.user, token.name, owner.uid, admitting_group(owner))

        def work(db: Connection) -> str | None:
            query = "SELECT digest FROM tokens WHERE user = ? AND name = ?"
            for (replaced,) in db.execute(query, row[1:3]).fetchall() if chat else ():
                # Paired anew, it stays the same account, with the reports that wait for it.
                statement = """UPDATE tokens SET (digest, uid, admitted_by, token) =
                               (?1, ?4, ?5, ?6) WHERE user = ?2 AND name = ?3"""
                db.execute(statement, (*row, to_json(token)))
                return str(replaced)
            query = "SELECT name FROM tokens WHERE user = ?"
            names = [name for (name,) in db.execute(query, (owner.user,))]
            if token.name in names:
                problem = f"there is a token named {token.name!r}"
                raise ZinoError("exists", f"{problem}; revoke it, or choose another name")
            if len(names) >= MAX_TOKENS:
                raise ZinoError("too_large", f"you have {MAX_TOKENS} tokens; revoke some first")
            db.execute("INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?)", (*row, to_json(token)))
            return None

        if replaced := await self._database.run(work):
            self._end_requests(replaced)
        return api.NewToken(**vars(token), token=secret)

    async def of(self, user: str) -> list[api.Token]:
        query = "SELECT token FROM tokens WHERE user = ? ORDER BY name"
        rows = await self._database.execute(query, user)
        return [decode(api.Token, json.loads(text)) for (text,) in rows]

    async def of_chats(self) -> list[api.Token]:
        """Of all users."""
        query = "SELECT token FROM tokens WHERE json_extract(token, '$.chat') NOT NULL"
        return [decode(api.Token, json.loads(t)) for (t,) in await self._database.execute(query)]

    async def revoke(self, user: str, name: str) -> None:
        query = "DELETE FROM tokens WHERE user = ? AND name = ? RETURNING digest"
        for (digest,) in await self._database.execute(query, user, name):
            return self._end_requests(digest)
        names = [token.name for token in await self.of(user)]
        advice = advise(name, names) if names else "`zino-cli token create` makes one"
        raise ZinoError("not_found", f"you have no token named {name!r}; {advice}")

    async def note_use(self, digest: str, token: api.Token) -> bool:
        """False if a use was noted within the hour, since a web page makes many."""
        now = time.time()
        if now - (token.last_used or 0) < _USE_NOTED_SECONDS:
            return False
        query = """UPDATE tokens SET token = json_set(token, '$.last_used', ?) WHERE digest = ?
                   AND coalesce(json_extract(token, '$.last_used'), 0) <= ? RETURNING 1"""
        return bool(await self._database.execute(query, now, digest, now - _USE_NOTED_SECONDS))

    @contextlib.asynccontextmanager
    async def holding(self, digest: str) -> AsyncIterator[Holder]:
        """Around one request, which is cancelled if the token ends first."""
        limit = asyncio.timeout(None)
        try:
            async with limit:
                # Before the check, so that no revocation falls between the two.
                self._requests[limit] = digest
                holder = await self._check(digest)
                if (expires := holder.token.expires) and limit.when() is None:
                    limit.reschedule(asyncio.get_running_loop().time() + expires - clock.latest())
                yield holder
        except TimeoutError:
            if limit.expired():
                raise ZinoError("unauthorized", _ENDED) from None
            raise
        finally:
            self._requests.pop(limit, None)

    async def watch_accounts(self) -> None:
        """Nothing tells the daemon that an account has gone, or has left its group."""
        while True:
            await asyncio.sleep(_RECHECK_SECONDS)
            for digest in set(self._requests.values()):
                try:
                    await self._check(digest)
                except ZinoError as error:
                    if error.code == "unauthorized":
                        self._end_requests(digest)

    async def _check(self, digest: str) -> Holder:
        query = "SELECT uid, admitted_by, token FROM tokens WHERE digest = ?"
        for uid, group, text in await self._database.execute(query, digest):
            token, caller = decode(api.Token, json.loads(text)), await identify(uid)
            if caller.user != token.user or (group and group not in caller.groups):
                raise ZinoError("unauthorized", NOT_ADMITTED)
            if token.expires is None or clock.latest() < token.expires:
                return Holder(replace(caller, token=token.name), token)
        raise ZinoError("unauthorized", _ENDED)

    def _end_requests(self, digest: str) -> None:
        for limit, its in self._requests.items():
            if its == digest and not limit.expired():
                limit.reschedule(0)
