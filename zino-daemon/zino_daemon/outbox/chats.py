"""Hands reports to zino-bridge, which follows the outbox once for each paired account."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from zino_common import api, ops

NOT_PAIRED = "no chat account is paired; run `zino-cli bridge pair`"
NOT_FOLLOWED = "zino-bridge is not connected; see `zino-cli bridge list`"
UNSETTLED = "zino-bridge has not said that it arrived"

_SETTLE_SECONDS = 600

Account = tuple[str, str]
"""A user, and the name of the account's token."""


@dataclass
class _Offer:
    report: api.ChatReport
    ended: asyncio.Future[ops.Sent | None]

    def end(self, outcome: ops.Sent | None) -> None:
        if not self.ended.done():
            self.ended.set_result(outcome)


class Chats:
    def __init__(self) -> None:
        self._followers: dict[Account, list[asyncio.Queue[_Offer]]] = {}
        """Only the newest is given reports, so that two bridges don't both send one."""
        self._offers: dict[Account, _Offer] = {}

    def why_unreachable(self, account: Account) -> str | None:
        if not account[1]:
            return NOT_PAIRED
        return None if account in self._followers else NOT_FOLLOWED

    async def follow(
        self,
        account: Account,
        emit: Callable[[api.ChatReport], Awaitable[None]],
        on_change: Callable[[], None],
    ) -> None:
        """Until it is cancelled."""
        followers, offers = self._followers.setdefault(account, []), asyncio.Queue[_Offer]()
        followers.append(offers)
        self._offer_again(account)
        on_change()
        try:
            while offer := await offers.get():
                if not offer.ended.done():
                    await emit(offer.report)
        finally:
            was_newest = followers[-1] is offers
            followers.remove(offers)
            if not followers:
                del self._followers[account]
            if was_newest:
                self._offer_again(account)
            on_change()

    async def send(self, account: Account, report: api.ChatReport) -> ops.Sent | None:
        """None if it was settled, since whoever settles it records that."""
        if account not in self._followers:
            return ops.Sent(NOT_FOLLOWED)
        offer = self._offers[account] = _Offer(report, asyncio.get_running_loop().create_future())
        self._followers[account][-1].put_nowait(offer)
        try:
            async with asyncio.timeout(_SETTLE_SECONDS):
                return await offer.ended
        except TimeoutError:
            return ops.Sent(UNSETTLED, unsure=True)
        finally:
            if self._offers.get(account) is offer:
                del self._offers[account]

    def is_repeating(self, account: Account) -> bool:
        return account in self._offers and self._offers[account].report.repeat

    def settled(self, account: Account, report_id: str) -> None:
        if (offer := self._offers.get(account)) and offer.report.report_id == report_id:
            offer.end(None)

    def _offer_again(self, account: Account) -> None:
        if offer := self._offers.get(account):
            offer.report = replace(offer.report, repeat=True)
            if followers := self._followers.get(account):
                followers[-1].put_nowait(offer)
            else:
                offer.end(ops.Sent(f"{UNSETTLED}, and has gone", unsure=True))
