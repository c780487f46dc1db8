"""Pairing chat accounts, what binds their turns, and whether zino-bridge hears anything."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from zino_common import api, clock
from zino_common.errors import ZinoError
from zino_common.policy import pairing_codes
from zino_common.policy.callers import identify
from zino_common.policy.pairing_codes import PairingCodes
from zino_common.wire.peer import Peer

from ..authority import Authority
from ..jobs.store import RulesOfOwners
from .operation import Client, serves

ACCOUNT = "zino-bridge"
SCOPES: list[api.TokenScope] = ["chat", "approve", "files", "jobs"]
DEAF_SECONDS = 180
"""A poll returns within a minute, even when all is quiet."""
_RETURN_SECONDS = 15
"""How long the bridge may take to find a daemon that has just started."""
_MAX_SERVICES = 16


@dataclass
class BridgeOperations:
    authority: Authority
    owner_rules: RulesOfOwners
    end_token: Callable[[str, str], Awaitable[None]]
    _codes: PairingCodes = field(default_factory=PairingCodes)
    _pairing: asyncio.Lock = field(default_factory=asyncio.Lock)
    _hearings: list[api.Hearing] = field(default_factory=list)
    _held: set[str] = field(default_factory=set)
    """The accounts whose tokens the bridge has."""
    _reporter: Peer | None = None
    _began: float = field(default_factory=time.monotonic)

    @serves(api.BRIDGE_CODE)
    async def code(self, client: Client, _: api.Whose) -> api.PairingCode:
        owner = client.subject
        if owner.uid is None or owner.user.startswith("#"):
            raise ZinoError("not_found", f"{owner.user} has no account, so can't be paired")
        await client.audit("make pairing code", owner.user)
        code = self._codes.issue(owner.user, owner.token)
        return api.PairingCode(code, time.time() + pairing_codes.SECONDS)

    @serves(api.BRIDGE_PAIR, shielded=True)
    async def pair(self, client: Client, wanted: api.Pair) -> api.NewToken:
        _require_bridge(client)
        issued = self._codes.redeem(wanted.code, wanted.account, wanted.event_id)
        owner, tokens = await identify(issued.user), self.authority.tokens
        token = api.CreateToken(wanted.account, SCOPES)
        if issued.token:  # Or a token could outlive its end, as a pairing.
            maker = next((t for t in await tokens.of(owner.user) if t.name == issued.token), None)
            if maker is None or (maker.expires and maker.expires <= clock.latest()):
                raise ZinoError("not_found", "the token that asked for that code has ended")
            token.seconds = maker.expires and maker.expires - clock.latest()
        async with self._pairing:
            for earlier in await tokens.of_chats():
                if earlier.chat == wanted.account and earlier.user != owner.user:
                    await self._unpair(client, earlier)
            ticket = owner.ticket(client.settings)
            await client.trail.write(
                ticket, "pair", wanted.account, approver=owner.user, agent=None
            )
            self._held.add(wanted.account)
            return await tokens.create(owner, token, chat=wanted.account)

    @serves(api.BRIDGE_LIST)
    async def listed(self, client: Client, wanted: api.Whose) -> api.Pairings:
        tokens = await self._reached(client, wanted)
        services = await self.services()
        heard = {each.name for each in services if each.state == "listening"}
        pairings = [api.Pairing(token.chat or "", token.user, token.created) for token in tokens]
        for each in pairings:
            each.lost = each.account.partition(":")[0] in heard and each.account not in self._held
        return api.Pairings(pairings, services)

    @serves(api.BRIDGE_UNPAIR, shielded=True)
    async def unpair(self, client: Client, wanted: api.Unpair) -> None:
        for token in await self._reached(client, wanted):
            if token.chat == wanted.account:
                self._codes.withdraw(token.user)
                return await self._unpair(client, token)
        advice = "`zino-cli bridge list` shows those that are"
        raise ZinoError("not_found", f"{wanted.account} is not paired with you; {advice}")

    async def _reached(self, client: Client, wanted: api.Whose) -> list[api.Token]:
        everyone = client.caller.is_root and wanted.user is None
        tokens = await self.authority.tokens.of_chats()
        return [token for token in tokens if everyone or token.user == client.subject.user]

    async def _unpair(self, client: Client, token: api.Token) -> None:
        ticket = (await identify(token.user)).ticket(client.settings)
        await client.trail.write(
            ticket, "unpair", token.name, approver=client.caller.user, agent=None
        )
        await self.end_token(token.user, token.name)

    async def personalise(self, client: Client, ask: api.Ask) -> None:
        """What zino-cli or the web page would send along. The bridge can read none of it."""
        user = client.caller.user
        own = await self.authority.preferences.of(user)
        ask.rules = [*self.owner_rules.of_user(user), *own.rules, *ask.rules]
        for name in ("agent", "model", "history", "temperature"):
            if getattr(ask, name) is None:
                setattr(ask, name, getattr(own, name))
        if own.mode not in (None, "bypass"):  # No narrowed token has that one.
            ask.mode = own.mode
        if own.instructions.strip():
            ask.instructions.append(api.Instructions("Settings", own.instructions))

    # Health

    @serves(api.BRIDGE_REPORT)
    async def report(self, client: Client, health: api.BridgeHealth) -> None:
        _require_bridge(client)
        self._hearings, self._reporter = health.services[:_MAX_SERVICES], client.request.peer
        self._held = set(health.accounts)
        await asyncio.Future()  # So that each learns at once when the other has gone.

    async def services(self) -> list[api.ChatService]:
        """Each that the bridge serves, or that somebody is paired through."""
        running = self._reporter is not None and not self._reporter.closed
        served = {hearing.name: hearing for hearing in self._hearings if running}
        paired = {(t.chat or "").partition(":")[0] for t in await self.authority.tokens.of_chats()}
        found = [_judged(hearing) for hearing in served.values()]
        for name in sorted(paired.difference(served)):
            if self._reporter is None and time.monotonic() - self._began < _RETURN_SECONDS:
                found.append(api.ChatService(name, state="starting"))
            else:
                problem = f"zino-bridge {'is not set up for it' if running else 'is not running'}"
                found.append(api.ChatService(name, problem=problem, state="down"))
        return found

    async def checks(self, client: Client) -> list[api.Check]:
        checks, listed = [], await self.listed(client, api.Whose())
        for each in listed.services:
            fine = each.state in ("listening", "starting")
            fix = None if fine else "see `journalctl -u zino-bridge`, and docs/bridge.md"
            detail = each.problem or " as ".join(filter(None, (each.state, each.address)))
            checks.append(api.Check(f"chat {each.name}", fine, detail, fix))
        for lost in (each.account for each in listed.pairings if each.lost):
            detail = "zino-bridge doesn't have its token, as after a restore"
            checks.append(api.Check(f"chat {lost}", False, detail, "zino-cli bridge pair"))
        return checks


def _judged(hearing: api.Hearing) -> api.ChatService:
    service = api.ChatService(**vars(hearing), state="listening" if hearing.heard else "starting")
    if hearing.heard and (silence := time.time() - hearing.heard) > DEAF_SECONDS:
        service.problem = hearing.problem or f"no poll has succeeded for {silence // 60:.0f} min"
    if service.problem:
        service.state = "deaf"
    return service


def _require_bridge(client: Client) -> None:
    if client.caller.user != ACCOUNT and not client.caller.administers:
        raise ZinoError("forbidden", f"only {ACCOUNT} may call {client.op.name}")
