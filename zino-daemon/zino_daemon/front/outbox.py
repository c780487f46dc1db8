"""Reports that have not arrived yet, and zino-bridge's way to fetch those for chats."""

from collections import Counter
from dataclasses import dataclass
from urllib.parse import urlsplit

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.wire.operation import Nothing

from ..outbox import Outbox
from ..outbox.chats import Account
from ..outbox.entry import WAYS, Entry
from .operation import Client, serves

_MOST_CHECKS = 10


@dataclass
class OutboxOperations:
    outbox: Outbox

    @serves(api.OUTBOX_FOLLOW)
    async def follow(self, client: Client, _: Nothing) -> None:
        await self.outbox.follow(await self._account(client), client.request.emit)

    @serves(api.OUTBOX_SETTLE, shielded=True)
    async def settle(self, client: Client, how: api.Settle) -> None:
        await self.outbox.settle(await self._account(client), how)

    @serves(api.OUTBOX_LIST)
    async def listing(self, client: Client, wanted: api.Whose) -> api.Deliveries:
        return await self._shown(await self._reached(client, wanted))

    @serves(api.OUTBOX_RETRY)
    async def retry(self, client: Client, wanted: api.ChosenDeliveries) -> api.Deliveries:
        chosen = await self._choose(client, wanted, "retry reports")
        await self.outbox.retry(chosen)
        await self.outbox.tried(chosen)
        ids = {entry.id for entry in chosen}
        return await self._shown([e for e in await self._reached(client, wanted) if e.id in ids])

    @serves(api.OUTBOX_DROP, shielded=True)
    async def drop(self, client: Client, wanted: api.ChosenDeliveries) -> api.Deliveries:
        chosen = await self._choose(client, wanted, "drop reports")
        shown = await self._shown(chosen)
        await self.outbox.drop(chosen, f"{client.caller.user} dropped it")
        return shown

    async def undelivered(self, client: Client) -> list[Entry]:
        """For `status` and `check`: not those whose first try is under way."""
        if client.rights.by_name:
            return []
        return [entry for entry in await self._reached(client, api.Whose()) if entry.problem]

    async def checks(self, client: Client) -> list[api.Check]:
        """One for each job and way, with the problem of its oldest report."""
        entries = await self.undelivered(client) if "jobs" in client.rights.scopes else []
        counts = Counter[tuple[object, ...]]()
        oldest: dict[tuple[object, ...], Entry] = {}
        for entry in entries:
            counts[key := (entry.state != "failed", entry.user, entry.job, entry.way)] += 1
            oldest.setdefault(key, entry)
        keys = sorted(oldest, key=lambda key: bool(key[0]))[:_MOST_CHECKS]
        return [_check(oldest[key], counts[key], client.caller.user) for key in keys]

    async def _account(self, client: Client) -> Account:
        user, token = client.caller.user, client.caller.token
        if not token or token not in await self.outbox.chat_accounts(user):
            problem = f"{client.op.name} is only for the token of a paired chat account"
            raise ZinoError("forbidden", f"{problem}; `zino-cli outbox` lists your reports")
        return user, token

    async def _reached(self, client: Client, wanted: api.Whose) -> list[Entry]:
        if client.caller.administers and wanted.user is None:
            return await self.outbox.entries()
        return await self.outbox.entries(user=client.subject.user)

    async def _choose(self, client: Client, wanted: api.ChosenDeliveries, to: str) -> list[Entry]:
        if bool(wanted.delivery_ids) == wanted.all:
            raise ZinoError("bad_request", "give either delivery_ids, or all: true")
        reached = {entry.id: entry for entry in await self._reached(client, wanted)}
        if unknown := set(wanted.delivery_ids) - reached.keys():
            problem = f"your outbox has no report {min(unknown)}, which may have arrived"
            raise ZinoError("not_found", f"{problem}; see `zino-cli outbox`")
        chosen = [reached[each] for each in sorted(set(wanted.delivery_ids) or reached)]
        if chosen:
            await client.audit(to, ", ".join(f"{e.report_id} ({e.way})" for e in chosen))
        return chosen

    async def _shown(self, entries: list[Entry]) -> api.Deliveries:
        users = {entry.user for entry in entries if entry.token}
        accounts = {user: await self.outbox.chat_accounts(user) for user in users}

        def where(entry: Entry) -> list[str]:
            addresses = self.outbox.addresses(entry)
            if entry.way == "chat":
                return [accounts[entry.user].get(name, name) for name in addresses if name]
            if entry.way == "webhook":  # Its path and login are often its password.
                return [urlsplit(url).netloc.rpartition("@")[2] for url in addresses]
            return [each for each in addresses if each not in entry.reached.split()]

        return api.Deliveries(
            [
                api.Delivery(
                    *(e.id, e.user, e.job, e.report_id, e.subject, e.time, e.way, where(e)),
                    *(e.state, e.tries, e.due if e.due and e.state == "waiting" else None),
                    e.problem,
                )
                for e in entries
            ]
        )


def _check(oldest: Entry, count: int, reader: str) -> api.Check:
    name = f"{oldest.user}:{oldest.job}" if oldest.user != reader else oldest.job
    whose = f"of the job {name}" if oldest.job else f"for {oldest.user}"
    what = f"{count} report{'s' * (count > 1)} {whose} could not be sent {WAYS[oldest.way]}"
    detail = f"{what}: {oldest.problem}"
    if oldest.state == "failed":
        fix = "mend that, and run `zino-cli outbox retry`; or `zino-cli outbox drop --all`"
        return api.Check("outbox", False, detail, fix)
    return api.Check.warn("outbox", detail, "ZINO keeps trying; see `zino-cli outbox`")
