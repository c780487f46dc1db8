"""Keeps a vector index in step with the store, in the background, and never fails a search."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from zino_common import ops
from zino_common.errors import ZinoError
from zino_common.prompt import tokens
from zino_common.wire.peer import Request

from ..sql import Connection, dialect
from . import candidates, choices, words
from .interfaces import Embedder, Index, Store, Vector
from .query import SYSTEM, Query
from .ranking import Nearby

log = logging.getLogger(__name__)

PATIENCE_IN_TURN, PATIENCE = 2, 20
"""How many seconds a search waits for vectors."""
PAUSE_SECONDS = 30
_STEP_SECONDS = 120
_BATCH = 32
_LONGEST_TEXT = 2000


@dataclass(frozen=True)
class _Opened:
    embedder: Embedder
    index: Index
    maker: str

    async def embed(self, request: Request, texts: Sequence[str]) -> list[Vector]:
        short = [tokens.shorten(text, _LONGEST_TEXT).strip() or "-" for text in texts]
        vectors = await self.embedder.embed(request, short)
        lengths = [math.hypot(*vector) or 1 for vector in vectors]
        if len(vectors) != len(texts) or not all(map(math.isfinite, lengths)):
            raise ZinoError("model_error", "the embedder gave too few vectors, or broken ones")
        return [[x / length for x in v] for v, length in zip(vectors, lengths, strict=True)]


class Vectors:
    def __init__(self, store: Store, configuration: ops.Configuration) -> None:
        self._store = store
        self._place = configuration.memory.index
        self._make_embedder = choices.embedder(configuration)
        self._make_index = choices.index(configuration, store)
        self._opening: asyncio.Task[_Opened] | None = None
        self._writing = asyncio.Lock()
        self._verified: set[int] = set()
        self._workers: dict[str, asyncio.Task[None]] = {}
        self._requests: dict[str, Request] = {}
        """For each owner with work to look for, the newest request, whose ticket pays for it."""
        self._paused_until: dict[str, float] = {}
        """By user, as one's spent budget says nothing about another's."""

    async def nearby(self, request: Request, query: Query) -> Nearby:
        if self._is_paused(request):
            return Nearby()
        worker, in_turn = self.catch_up(request), request.ticket.turn_id is not None
        opening = self._open()
        # A model that is still loading has not failed.
        await asyncio.wait([opening], timeout=PATIENCE_IN_TURN if in_turn else PATIENCE)
        if not in_turn:
            await asyncio.wait([worker], timeout=PATIENCE_IN_TURN)
        with self._errors_logged(request):
            if opening.done():
                async with asyncio.timeout(PATIENCE_IN_TURN if in_turn else PATIENCE):
                    return await self._nearby(opening.result(), request, query)
        return Nearby()

    def catch_up(self, request: Request) -> asyncio.Task[None]:
        """The work that gives the owner's memories their vectors. It never raises."""
        owner = request.ticket.owner
        self._requests[owner] = request
        if owner not in self._workers:
            self._workers[owner] = asyncio.create_task(self._work(owner))
        return self._workers[owner]

    async def erase(self) -> None:
        """What can't be removed now stays listed, and goes when the index is back."""
        with self._errors_logged(None):
            async with asyncio.timeout(_STEP_SECONDS):
                opened = await asyncio.shield(self._open())
                async with self._writing:
                    await self._remove_dead(opened.index)

    async def close(self) -> None:
        workers = list(self._workers.values())
        for worker in workers:
            worker.cancel()
        await asyncio.gather(*workers, return_exceptions=True)
        # Cancelled, it would leave its thread holding a local Qdrant's lock.
        with contextlib.suppress(Exception):
            if self._opening:
                await (await self._opening).index.close()

    def _open(self) -> asyncio.Task[_Opened]:
        if self._opening is None or (self._opening.done() and self._opening.exception()):
            self._opening = asyncio.create_task(self._load())
        return self._opening

    async def _load(self) -> _Opened:
        ((collection,),) = await self._store.execute("SELECT name FROM vector_collection")
        embedder = await asyncio.to_thread(self._make_embedder)
        index = await asyncio.to_thread(self._make_index, collection)
        maker = f"{embedder.name} in {self._place}"
        try:
            if await self._store.execute("SELECT name FROM vector_maker") != [(maker,)]:
                await self._store.run(_forget_vectors)
                await index.clear()
                statement = "INSERT INTO vector_maker VALUES (?) ON CONFLICT DO NOTHING"
                await self._store.execute(statement, maker)
        except Exception:
            await index.close()
            raise
        return _Opened(embedder, index, maker)

    async def _require_maker(self, opened: _Opened) -> None:
        """Vectors of two embedders must never mix. The host that started last has its way."""
        if dialect(self._store).shared:
            makers = await self._store.execute("SELECT name FROM vector_maker")
            if makers != [(opened.maker,)]:
                advice = "give all hosts the same memory.embedder and memory.index"
                raise ZinoError("config", f"another host has replaced the vectors; {advice}")

    async def _nearby(self, opened: _Opened, request: Request, query: Query) -> Nearby:
        await self._require_maker(opened)
        scopes = await self._store.run(partial(candidates.scopes, query=query))
        found: dict[int, float] = {}
        if scopes := [scope for scope in scopes if scope.embedded]:
            (vector,) = await opened.embed(request, [query.text])
            for scope in scopes:
                found |= await opened.index.nearest(scope.id, vector, candidates.POOL)
        best = sorted(found.items(), key=lambda item: -item[1])[: candidates.POOL]
        english_only = getattr(opened.embedder, "english_only", False)
        if english_only and not words.is_english(candidates.abridged(query.text)):
            return Nearby(dict(best))
        return Nearby(dict(best), opened.embedder.relevant_from)

    async def _work(self, owner: str) -> None:
        try:
            while request := self._requests.pop(owner, None):
                if self._is_paused(request):
                    continue
                with self._errors_logged(request):
                    async with asyncio.timeout(_STEP_SECONDS):
                        if await self._step(await asyncio.shield(self._open()), request):
                            self._requests.setdefault(owner, request)
        finally:
            del self._workers[owner]

    async def _step(self, opened: _Opened, request: Request) -> bool:
        """Embed one batch, the ticket's project first. False if there was nothing to do."""
        query = """SELECT id, "user" FROM scopes WHERE "user" IN (?, ?) AND memories > 0
                   ORDER BY "user" = ?, project != ?"""
        ticket = request.ticket
        async with self._writing:
            await self._require_maker(opened)
            await self._remove_dead(opened.index)
            given = (ticket.owner, SYSTEM, SYSTEM, ticket.project)
            for scope, owner in await self._store.execute(query, *given):
                await self._verify(opened.index, scope)
                since, texts = await self._store.run(partial(_waiting, scope=scope))
                if texts:
                    vectors = await opened.embed(request, list(texts.values()))
                    await self._require_maker(opened)
                    await opened.index.add(scope, dict(zip(texts, vectors, strict=True)))
                    note = partial(_embedded, owner=owner, scope=scope, since=since, ids=[*texts])
                    if gone := await self._store.run(note):
                        await opened.index.remove(gone)
                    return True
        return False

    async def _verify(self, index: Index, scope: int) -> None:
        """An index that was wiped, or is older than a restored store, is filled again."""
        if scope not in self._verified:
            # Counted first, as another host may add to both meanwhile.
            query = """SELECT count(*) FROM memory_terms
                       WHERE scope = ? AND id <= (SELECT embedded FROM scopes WHERE id = ?)"""
            ((wanted,),) = await self._store.execute(query, scope, scope)
            if await index.count(scope) < wanted:
                await self._store.execute("UPDATE scopes SET embedded = 0 WHERE id = ?", scope)
            self._verified.add(scope)

    async def _remove_dead(self, index: Index) -> None:
        while rows := await self._store.execute("SELECT id FROM dead_vectors LIMIT 1000"):
            await index.remove([row for (row,) in rows])
            await self._store.run(partial(_forget_dead, rows=rows))

    def _is_paused(self, request: Request) -> bool:
        return time.monotonic() < self._paused_until.get(request.ticket.user, 0)

    @contextlib.contextmanager
    def _errors_logged(self, request: Request | None) -> Iterator[None]:
        """Whatever a library or a third party's class may raise."""
        try:
            yield
        except Exception as error:
            code = error.code if isinstance(error, ZinoError) else None
            if code in ("forbidden", "cancelled"):
                return  # The ticket has ended, and the next one takes the work up.
            # Only our own words: a server's may quote a memory or a key.
            reason = str(error) if code == "config" else code or type(error).__name__
            log.warning("searching by text alone, as the embedder or index failed: %s", reason)
            self._verified.clear()
            if request:
                self._paused_until[request.ticket.user] = time.monotonic() + PAUSE_SECONDS


def _waiting(db: Connection, scope: int) -> tuple[int, dict[int, str]]:
    """The last memory that has a vector, and the texts of the next."""
    row = db.execute("SELECT embedded FROM scopes WHERE id = ?", (scope,)).fetchone()
    since = row[0] if row else 0
    query = f"""SELECT t.id, said, answered
                FROM memory_terms AS t {dialect(db).by_scope} CROSS JOIN memories AS m
                WHERE m.id = t.id AND scope = ? AND t.id > ? ORDER BY t.id LIMIT ?"""
    rows = db.execute(query, (scope, since, _BATCH))
    return since, {number: f"{said}\n{answered}" for number, said, answered in rows}


def _embedded(db: Connection, owner: str, scope: int, since: int, ids: list[int]) -> list[int]:
    """Moves the scope's place on, unless another has. Returns those deleted meanwhile."""
    dialect(db).hold(db, owner)
    statement = "UPDATE scopes SET embedded = ? WHERE id = ? AND embedded = ?"
    db.execute(statement, (ids[-1], scope, since))
    query = "SELECT id FROM memory_terms WHERE scope = ? AND id > ? AND id <= ?"
    return list(set(ids) - {row for (row,) in db.execute(query, (scope, since, ids[-1]))})


def _forget_dead(db: Connection, rows: list[tuple[int]]) -> None:
    db.executemany("DELETE FROM dead_vectors WHERE id = ?", rows)


def _forget_vectors(db: Connection) -> None:
    for table in ("vector_maker", "dead_vectors", "vectors"):
        db.execute(f"DELETE FROM {table}")
    db.execute("UPDATE scopes SET embedded = 0")
