"""Keeps users' own definitions by hash.

A bundle belongs to the user who sent it, in a shared channel too: the group doesn't get it.
"""

import asyncio
import binascii
import os
from functools import partial

from zino_common import api, clock, ops
from zino_common.errors import ZinoError, brief
from zino_common.files import pieces
from zino_common.roles import bundles
from zino_common.wire.operation import Ticket
from zino_common.wire.peer import Handlers, Request

from .sql import Connection, dialect
from .store import Store

UNUSED_SECONDS = 30 * 24 * 3600
MAX_USER_BUNDLES = 64
MAX_USER_BYTES = 256 * 1024 * 1024
MAX_NAMED = 8
"""In one request."""

_NOTED_SECONDS = 60
"""A use is noted no more often, which spares most messages a write."""


def handlers(store: Store) -> Handlers:
    return {
        api.BUNDLE_MISSING: store.transaction(missing),
        api.BUNDLE_FOLLOW: partial(follow, store),
        api.BUNDLE_PUT: partial(put, store),
        ops.FETCH_BUNDLE: partial(fetch, store),
    }


def missing(db: Connection, ticket: Ticket, named: api.Digests) -> api.Digests:
    _require_few(named.bundles)
    lacking = [digest for digest in named.bundles if _use(db, ticket.user, digest) is None]
    expire(db)
    return api.Digests(lacking)


async def follow(store: Store, request: Request, here: api.OwnBundle) -> api.Digests:
    """A host where the user has no definitions gets those last used on one where they have."""
    user, host = request.ticket.user, f"{os.uname().nodename}:{store.directory}"

    def work(db: Connection) -> list[str]:
        if not dialect(db).shared:
            return []
        if here.sha256:
            statement = """INSERT INTO own_bundles VALUES (?, ?, ?) ON CONFLICT ("user")
                           DO UPDATE SET host = excluded.host, sha256 = excluded.sha256"""
            db.execute(statement, (user, host, here.sha256))
            return []
        # If they came from here, they have been removed.
        db.execute('DELETE FROM own_bundles WHERE "user" = ? AND host = ?', (user, host))
        rows = db.execute('SELECT sha256 FROM own_bundles WHERE "user" = ?', (user,))
        return [digest for (digest,) in rows if _use(db, user, digest) is not None]

    others = await store.run(user, work)
    return api.Digests([here.sha256] if here.sha256 else others)


async def put(store: Store, request: Request, named: api.NamedBundle) -> None:
    received = bytearray()
    async for piece in request.incoming():
        try:
            received += binascii.a2b_base64(piece)
        except binascii.Error as error:
            raise ZinoError("bad_request", f"a piece of the bundle is no base64: {error}") from None
        if len(received) > bundles.MAX_PACKED_BYTES:
            raise ZinoError("too_large", "a bundle holds at most 32 MiB; leave out large files")
    packed = bytes(received)
    if (digest := await asyncio.to_thread(bundles.digest_of, packed)) != named.sha256:
        raise ZinoError("bad_request", f"the bundle's hash is {digest}, not {named.sha256}")
    await asyncio.to_thread(bundles.unpack, packed)
    await store.run(request.ticket.user, lambda db: keep(db, request.ticket.user, digest, packed))


async def fetch(store: Store, request: Request, digest: str) -> None:
    ticket = request.ticket
    _require_few(ticket.bundles)
    if digest not in ticket.bundles:
        raise ZinoError("forbidden", f"the ticket doesn't name the bundle {brief(digest)}")

    def read(db: Connection) -> bytes:
        query = "SELECT packed FROM bundle_contents WHERE id = ?"
        for (packed,) in db.execute(query, (_use(db, ticket.user, digest),)).fetchall():
            return bytes(packed)
        problem = f"you have no bundle {brief(digest, 70)}"
        raise ZinoError("not_found", f"{problem}; send it with bundle.put")

    for piece in pieces(await store.run(ticket.user, read)):
        await request.emit(api.Data(binascii.b2a_base64(piece, newline=False).decode()))


def keep(db: Connection, user: str, digest: str, packed: bytes) -> None:
    """It pushes out the user's longest unused, which a client sends again if it needs them."""
    if _use(db, user, digest) is None:
        row = (user, digest, len(packed), clock.latest())
        statement = """INSERT INTO bundles ("user", sha256, size, last_used)
                       VALUES (?, ?, ?, ?) RETURNING id"""
        ((number,),) = db.execute(statement, row)
        db.execute("INSERT INTO bundle_contents VALUES (?, ?)", (number, packed))
    surplus = """DELETE FROM bundles WHERE id IN (
        SELECT id FROM (
            SELECT id, count(*) OVER newer AS count, sum(size) OVER newer AS bytes
            FROM bundles WHERE "user" = ? WINDOW newer AS (ORDER BY last_used DESC, id DESC)
        ) AS ranked WHERE count > ? OR bytes > ?)"""
    db.execute(surplus, (user, MAX_USER_BUNDLES, MAX_USER_BYTES))


def expire(db: Connection) -> None:
    db.execute("DELETE FROM bundles WHERE last_used < ?", (clock.earliest() - UNUSED_SECONDS,))


def _use(db: Connection, user: str, digest: str) -> int | None:
    query = 'SELECT id, last_used FROM bundles WHERE "user" = ? AND sha256 = ?'
    if (row := db.execute(query, (user, digest)).fetchone()) is None:
        return None
    if abs(clock.latest() - row[1]) > _NOTED_SECONDS:
        db.execute("UPDATE bundles SET last_used = ? WHERE id = ?", (clock.latest(), row[0]))
    return int(row[0])


def _require_few(digests: list[str]) -> None:
    if len(digests) > MAX_NAMED:
        raise ZinoError("bad_request", f"{len(digests)} bundles are named; {MAX_NAMED} is the most")
