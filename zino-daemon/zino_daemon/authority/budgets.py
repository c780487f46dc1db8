"""Tokens and money are reserved before each model call, so calls at once can't overspend."""

import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from datetime import date

from zino_common import clock
from zino_common.api import ReportUsage
from zino_common.config.settings import Limits
from zino_common.errors import ZinoError
from zino_common.prompt.record import Usage

from ..ledger import Ledger


@dataclass
class Account:
    spent: Usage = field(default_factory=Usage)
    reserved: list[Usage] = field(default_factory=list)
    limits: Limits | None = None
    """A turn's own, where they are lower than its user's."""
    parent: "Account | None" = None
    """Which pays for all that this one spends."""

    @property
    def lineage(self) -> list["Account"]:
        return [self, *(self.parent.lineage if self.parent else [])]

    def check(self, period: str, limits: Limits, wanted: Usage) -> None:
        total = sum(self.reserved, self.spent + wanted)
        amounts = {"tokens": total.input_tokens + total.output_tokens, "cost": total.cost or 0}
        for unit, amount in amounts.items():
            if amount > (limit := getattr(limits, f"{period}_{unit}")):
                raise ZinoError("budget", f"limits.{period}_{unit} ({limit:,})")


def limits_for(limits: Limits, user: str) -> Limits:
    own = vars(limits.users[user]) if user in limits.users else {}
    return replace(limits, **{key: value for key, value in own.items() if value is not None})


class Budgets:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._days: dict[date, dict[str, Account]] = defaultdict(dict)

    @contextlib.asynccontextmanager
    async def reserve(
        self, user: str, turn: Account, limits: Limits, wanted: Usage
    ) -> AsyncIterator[list[Usage]]:
        """Raises `budget`, or holds `wanted` until the block has listed what was really spent."""
        day = await self._today(user)
        accounts = [*turn.lineage, day]
        for account in accounts:
            account.check("day" if account is day else "turn", account.limits or limits, wanted)
        spent: list[Usage] = []
        for account in accounts:
            account.reserved.append(wanted)
        try:
            yield spent
        finally:
            for account in accounts:
                account.reserved.remove(wanted)
                account.spent = sum(spent, account.spent)

    async def _today(self, user: str) -> Account:
        today = clock.today()
        self._days = defaultdict(dict, {today: self._days[today]})
        accounts = self._days[today]
        if user not in accounts:
            report = await self._ledger.report(user, ReportUsage([], days=1))
            accounts.setdefault(user, Account(report.total))
        return accounts[user]
