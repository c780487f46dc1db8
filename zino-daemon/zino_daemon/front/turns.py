"""Starting, following, steering and cancelling turns, and running a client's tools for them."""

import asyncio
import contextlib
import os
from dataclasses import dataclass
from types import SimpleNamespace

from zino_common import api, ops
from zino_common.errors import ZinoError, brief
from zino_common.prompt.attachments import introduced
from zino_common.root.requests import Looked
from zino_common.wire.operation import Nothing

from ..authority import Authority
from ..authority.tokens import digest_of
from ..entry import Entry
from ..journal import Journal
from ..services.registry import Services
from ..turn.client_tools import ClientCall
from ..turn.intake import new_entry
from ..turn.queue import MAX_BEHIND
from ..turn.state import OpenTurn, State
from ..turn.team import Roster
from ..turn.turns import Turns
from .bridge import BridgeOperations
from .data import upload
from .operation import Client, serves

MAX_ATTACHMENTS = 32
_MESSAGE_SHOWN = 2000


@dataclass
class TurnOperations:
    services: Services
    journal: Journal
    authority: Authority
    turns: Turns
    bridge: BridgeOperations

    @serves(api.ASK)
    async def ask(self, client: Client, wanted: api.Ask) -> api.Answer:
        turn, request = await self._submit(client, wanted), client.request
        try:
            with turn.client.attending(request) if wanted.lend else contextlib.nullcontext():
                async for event in turn.feed.follow(request):
                    await request.emit(event)
        except asyncio.CancelledError:
            if client.request.peer.closed:
                self.turns.abandon(turn)
            else:
                turn.cancel()
            raise
        return turn.feed.result()

    @serves(api.START)
    async def start(self, client: Client, wanted: api.Ask) -> api.Started:
        if wanted.lend or wanted.approvals == "client":
            raise ZinoError(
                "bad_request", "a client that leaves can't lend tools or give approvals"
            )
        # With a request id, its outcome is kept for `turn.follow`.
        wanted.request_id = wanted.request_id or os.urandom(12).hex()
        turn = await self._submit(client, wanted)
        async for event in turn.feed.follow():
            if isinstance(event, api.Accepted):
                return api.Started(event.turn_id)
        return api.Started(turn.feed.result().turn_id)

    async def _submit(self, client: Client, wanted: api.Ask) -> OpenTurn:
        if client.rights.chat:
            await self.bridge.personalise(client, wanted)
        entry = new_entry(self.services, client.caller, wanted)
        if wanted.rejoin and not wanted.request_id:
            raise ZinoError("bad_request", "rejoin: give the turn's request_id too")
        if wanted.attachments and not wanted.rejoin:
            await self._attach(client, entry, wanted.attachments)
        turn = self.turns.submit(entry, rejoins=wanted.rejoin)
        turn.is_forwarded |= client.is_forwarded
        return turn

    async def _attach(self, client: Client, entry: Entry, names: list[str]) -> None:
        if len(names) > MAX_ATTACHMENTS:
            raise ZinoError("too_large", f"a message takes at most {MAX_ATTACHMENTS} attachments")
        if await self.turns.has_seen(entry):
            for _ in names:
                async for _ in client.request.incoming():
                    pass
            return
        executor = self.services.require("exc")
        entry.mark = "an attachment"
        await self.authority.grants.mark(entry.ticket, entry.mark)
        async with self.services.tickets.issue(entry.ticket) as ticket:
            for name in names:
                uploaded = await upload(client.request, executor, ticket, name, attachment=True)
                entry.record.message += introduced(uploaded.path, uploaded.size, uploaded.preview)

    @serves(api.CANCEL)
    async def cancel(self, client: Client, wanted: api.Cancel) -> api.Cancelled:
        if not (wanted.turn_id or wanted.channel_id or wanted.request_id):
            raise ZinoError("bad_request", "give a turn_id, a channel_id or a request_id")
        turns = [
            t
            for t in self._named(client, wanted)
            if wanted.request_id in (None, t.entry.request_id)
        ]
        for turn in turns:
            turn.cancel()
        if turns:
            await asyncio.wait([self.turns.open[turn] for turn in turns])
        return api.Cancelled([turn.record.turn_id for turn in turns])

    @serves(api.STEER)
    async def steer(self, client: Client, wanted: api.Steer) -> api.Steered:
        if not (wanted.turn_id or wanted.channel_id):
            raise ZinoError("bad_request", "give a turn_id or a channel_id")
        mail = self.turns.mail
        mail_id = wanted.request_id and digest_of(f"{client.subject.user}\n{wanted.request_id}")
        if mail_id and (earlier := await mail.steered(mail_id)):
            return api.Steered(earlier)
        for turn in self._named(client, wanted):
            if turn.state in (State.PREPARING, State.STEPPING):
                root = turn.root.entry
                client.rights.check_steering(root.mode, root.rules, lends=bool(root.lent))
                if client.caller.token and client.caller.uid == 0 and not turn.entry.ticket.token:
                    raise ZinoError(
                        "forbidden", "that turn has root's rights, which no token carries"
                    )
                await mail.post(turn.boxes[0], "user", wanted.text, mail_id, steer=bool(mail_id))
                return api.Steered(turn.record.turn_id)
        raise ZinoError("not_found", "no such turn of yours is running; send a message instead")

    def _named(self, client: Client, wanted: api.Cancel | api.Steer) -> list[OpenTurn]:
        return [
            turn
            for turn in self._own(client)
            if turn.is_within(client.rights)
            and wanted.turn_id in (None, turn.record.turn_id)
            and wanted.channel_id in (None, turn.entry.ticket.channel)
        ]

    def _own(self, client: Client) -> list[OpenTurn]:
        own = (turn for turn in self.turns.open if turn.entry.ticket.user == client.subject.user)
        return [turn for turn in own if client.rights.has_channel(turn.entry.ticket.channel)]

    # Turns that another request began. Leaving never cancels them.

    @serves(api.FOLLOW)
    async def follow(self, client: Client, wanted: api.Follow) -> api.Answer:
        turn = next((t for t in self._own(client) if t.record.turn_id == wanted.turn_id), None)
        if turn is None:
            journal, user = self.journal, client.subject.user
            reached = client.rights.has_channel(await journal.channel_of(wanted.turn_id))
            outcome = await journal.outcome_of(user, wanted.turn_id) if reached else None
            if isinstance(outcome, api.Answer):
                return outcome
            kept = "the result of one that was detached or had a request id is kept for 7 days"
            raise outcome or ZinoError(
                "not_found", f"you have no turn {brief(wanted.turn_id)}; {kept}"
            )
        # A restart begins a new feed, in which an earlier position means nothing.
        era = f"{turn.entry.resumptions}."
        count = (wanted.after or "").removeprefix(era)
        known = count.isascii() and count.isdigit() and len(count) < 10
        async for position, event in turn.feed.numbered(int(count) if known else 0):
            await client.request.emit(SimpleNamespace(**vars(event), cursor=f"{era}{position}"))
        return turn.feed.result()

    @serves(api.RUNNING)
    async def running(self, client: Client, _: api.Whose) -> api.RunningTurns:
        own = ((t.record, t.entry.ticket.channel) for t in self._own(client) if not t.parent)
        shown = (api.Running(r.turn_id, c, r.message[:_MESSAGE_SHOWN], r.time) for r, c in own)
        return api.RunningTurns(list(shown))

    @serves(api.WATCH)
    async def watch(self, client: Client, wanted: api.InChannel) -> Nothing:
        emit = client.request.emit
        with self.turns.queue.watch(client.ticket(wanted)) as turns:
            await emit(api.Watching())
            while turn := await turns.get():
                record = turn.entry.record
                await emit(api.Began(record.turn_id, record.message, turn.entry.ticket.user))
                async for event in turn.feed.follow():
                    await emit(event)
                if isinstance(outcome := turn.feed.outcome, ZinoError):
                    error = {"code": outcome.code, "message": outcome.message}
                    await emit(api.Ended(record.turn_id, error=error))
                else:
                    await emit(api.Ended(record.turn_id, outcome))
        raise ZinoError("busy", f"this watch fell {MAX_BEHIND} turns behind; read faster")

    # Teams

    @serves(api.TEAM)
    async def team(self, client: Client, wanted: api.InChannel) -> api.TeamState:
        team = await Roster(self.journal.database, ticket := client.ticket(wanted)).state()
        for member in team.members:
            member.busy = any(
                member.name in t.team.busy for t in self.turns.open if t.is_in(ticket)
            )
        return team

    @serves(api.DISBAND)
    async def disband(self, client: Client, wanted: api.InChannel) -> None:
        async with self.turns.queue.between_turns(ticket := client.ticket(wanted)):
            await Roster(self.journal.database, ticket).disband()

    # What a client says about a call that it was sent

    @serves(api.TOOL_PERMIT)
    async def permit(self, client: Client, need: api.PermitCall) -> api.Permitted:
        running = self._call(client, need.handle)
        fields = {name: value for name, value in vars(need).items() if name != "handle"}
        return await running.permit(ops.Need(running.order.call.call_id, **fields))

    @serves(api.TOOL_LOOK)
    async def look(self, client: Client, wanted: api.LookAsRoot) -> Looked:
        if (look := self._call(client, wanted.handle).look_as_root) is None:
            raise ZinoError("forbidden", "root has not listed that tool for you")
        result = await look()
        return Looked(result.ok, result.text)

    @serves(api.TOOL_STARTED)
    async def started(self, client: Client, start: api.CallStarted) -> None:
        call = (running := self._call(client, start.handle)).order.call
        running.on_start(api.ToolStart(start.kind, call.name, start.description, call.call_id))

    @serves(api.TOOL_RESULT)
    async def result(self, client: Client, ended: api.CallResult) -> None:
        self._call(client, ended.handle).end(ended.ok, ended.text, ended.exit_status, ended.images)

    def _call(self, client: Client, handle: str) -> ClientCall:
        for turn in self._own(client):
            if handle in turn.client.calls:
                return turn.client.calls[handle]
        raise ZinoError("not_found", "no call of yours has that handle; it may have been cancelled")
