"""Memories, documents, bundles, files and the like, which the services keep."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from zino_common import api, ops
from zino_common.config.settings import ServiceName
from zino_common.errors import ZinoError
from zino_common.prompt.attachments import WHOLE_BYTES
from zino_common.service.link import Link
from zino_common.wire.operation import Nothing, Op, Ticket
from zino_common.wire.peer import Request

from ..authority import Authority
from ..forgetting import Forgetting
from ..history import History, documents
from ..services.registry import Services
from ..turn.turns import Turns
from .operation import Client, serves

MAX_BUNDLES_AT_ONCE, MAX_DOCUMENTS_AT_ONCE = 8, 4
"""For each user, since a service holds all of one that is on its way."""

_PASSED_ON: dict[ServiceName, list[Op[Any, Any]]] = {
    "mem": [
        *(api.HISTORY, api.BUNDLE_MISSING, api.KNOWLEDGE_LIST, api.KNOWLEDGE_REMOVE),
        *(api.MEMORY_ADD, api.MEMORY_SEARCH, api.MEMORY_SAVE, api.MEMORY_LIST, api.MEMORY_DELETE),
        *(api.RULE_ADD, api.RULE_EDIT, api.RULE_REMOVE, api.RULE_LIST, api.RULE_REVERT),
        *(api.NOTE_ADD, api.NOTE_EDIT, api.NOTE_REMOVE, api.NOTE_LIST),
        *(api.MEMORY_EDIT, api.PROJECTS),
    ],
    "exc": [api.FILE_LIST, api.FILE_GET, api.DIFF, api.MCP_LIST],
    "rtr": [api.MODELS],
}
_SERVICE_OF = {op: service for service, its in _PASSED_ON.items() for op in its}


@dataclass
class DataOperations:
    services: Services
    authority: Authority
    history: History
    turns: Turns
    forgetting: Forgetting
    _sending: Counter[tuple[str, str]] = field(default_factory=Counter)

    @serves(*_SERVICE_OF)
    async def pass_on(self, client: Client, arguments: Any, to: ServiceName | None = None) -> Any:
        link = self.services.require(service := to or _SERVICE_OF[client.op])
        async with self.services.tickets.issue(client.ticket(arguments)) as ticket:
            if service == "mem":
                await self.history.backlog.store(ticket)
            return await link.relay(client.op, arguments, ticket, client.request)

    @serves(api.MEMORY_FORGET)
    async def forget(self, client: Client, wanted: api.Forget) -> api.Forgotten:
        return await self.forgetting.forget(client.ticket(wanted), wanted)

    @serves(api.PREVIEW_FORGET)
    async def preview_forget(self, client: Client, wanted: api.Forget) -> api.Forgotten:
        return await self.forgetting.preview(client.ticket(wanted), wanted)

    @serves(api.UNMARK)
    async def unmark(self, client: Client, wanted: api.InChannel) -> None:
        await client.audit("unmark", wanted.channel_id, wanted)
        if self.history.leases.apply_to(client.ticket(wanted)):
            await self.pass_on(client, wanted, "mem")
        await self.authority.grants.unmark(client.ticket(wanted))

    @serves(api.FILE_PUT)
    async def put_file(self, client: Client, wanted: api.AtPath) -> api.Transferred:
        executor = self.services.require("exc")
        async with self.services.tickets.issue(client.ticket(wanted)) as ticket:
            await self.authority.grants.mark(ticket, "a file that was put in")
            uploaded = await upload(client.request, executor, ticket, wanted.path)
            # Again, as the channel may have been renamed or deleted while the file came in.
            await self.authority.grants.mark(ticket, "a file that was put in")
        return api.Transferred(uploaded.path, uploaded.size)

    @serves(api.UNDO)
    async def undo(self, client: Client, wanted: api.Undo) -> Any:
        async with self.turns.queue.between_turns(client.ticket(wanted)):
            await client.audit("undo", wanted.turn_id or "the latest turn", wanted)
            return await self.pass_on(client, wanted, "exc")

    @serves(api.KNOWLEDGE_ADD)
    async def add_document(self, client: Client, wanted: api.NamedDocument) -> api.Document:
        with self._counted(client, MAX_DOCUMENTS_AT_ONCE, "adding {} documents"):
            pieces = client.request.incoming()
            return await documents.index(self.services, client.ticket(wanted), wanted.name, pieces)

    @serves(api.BUNDLE_PUT)
    async def put_bundle(self, client: Client, wanted: api.NamedBundle) -> Nothing:
        with self._counted(client, MAX_BUNDLES_AT_ONCE, "sending {} bundles"):
            async with (
                self.services.tickets.issue(client.ticket()) as ticket,
                self.services.require("mem").stream(api.BUNDLE_PUT, wanted, ticket) as stream,
            ):
                async for piece in client.request.incoming():
                    await stream.send(piece)
                    if stream.outcome:
                        break
                await stream.send(None)
                return await stream.result()

    @serves(api.BUNDLE_CHECK)
    async def check_bundles(self, client: Client, wanted: api.Digests) -> api.BundleProblems:
        ticket = replace(client.ticket(), bundles=wanted.bundles)
        return await self.services.call("exc", api.BUNDLE_CHECK, wanted, ticket)

    @serves(api.BUNDLE_FOLLOW)
    async def follow_bundle(self, client: Client, wanted: api.OwnBundle) -> api.Digests:
        # A token that is only for some agents may name no bundle.
        if not self.services.may_share_store or client.rights.agents:
            return api.Digests([wanted.sha256] if wanted.sha256 else [])
        return await self.services.call("mem", api.BUNDLE_FOLLOW, wanted, client.ticket(wanted))

    @serves(api.ROLE_LIST)
    async def roles(self, client: Client, wanted: api.ListRoles) -> api.Roles:
        ticket = replace(client.ticket(), bundles=wanted.bundles)
        found = await self.services.call("sys", api.ROLE_LIST, wanted, ticket)
        if wanted.kind == "agent":
            found.roles = [role for role in found.roles if client.rights.has_agent(role.name)]
            found.skipped = [role for role in found.skipped if client.rights.has_agent(role.name)]
        return found

    @contextlib.contextmanager
    def _counted(self, client: Client, most: int, doing: str) -> Iterator[None]:
        if self._sending[key := (client.caller.user, doing)] >= most:
            raise ZinoError("busy", f"you are {doing.format(most)} already; wait for one")
        self._sending[key] += 1
        try:
            yield
        finally:
            self._sending[key] -= 1


async def upload(
    request: Request, executor: Link, ticket: Ticket, path: str, *, attachment: bool = False
) -> ops.Uploaded:
    """Passes a file that a client streams in to zino-exc, piece by piece."""
    piece = ops.Upload(os.urandom(12).hex(), path, 0, "", attachment=attachment)
    async for piece.data in request.incoming():
        size = len(piece.data.rstrip("=")) * 3 // 4
        if piece.offset + size > api.MAX_FILE_BYTES:
            raise ZinoError("too_large", f"{path} is larger than 256 MiB")
        await executor.call(ops.UPLOAD, piece, ticket)
        piece.offset += size
    piece.data, piece.last, piece.preview_bytes = "", True, WHOLE_BYTES if attachment else 0
    return await executor.call(ops.UPLOAD, piece, ticket)
