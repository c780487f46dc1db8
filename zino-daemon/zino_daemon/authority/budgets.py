"""Tokens and money are reserved before each model call, so calls at once can't overspend."""

import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator
from datetime import date, timedelta
from sqlite3 import Connection

from zino_common import clock
from zino_common.api import Grouping, ReportUsage, Spending, UsageReport
from zino_common.config.settings import Limits
from zino_common.policy.accounts import Account
from zino_common.prompt.record import Usage
from zino_common.storage.database import Database
from zino_common.wire.operation import Ticket

MAX_ROWS = 10_000

_ADD = """
    INSERT INTO spending VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
        input_tokens = input_tokens + excluded.input_tokens,
        output_tokens = output_tokens + excluded.output_tokens,
        cached_tokens = cached_tokens + excluded.cached_tokens,
        cache_write_tokens = cache_write_tokens + excluded.cache_write_tokens,
        cost = coalesce(cost + excluded.cost, cost, excluded.cost),
        estimated = estimated OR excluded.estimated,
        calls = calls + excluded.calls,
        unpriced_calls = unpriced_calls + excluded.unpriced_calls
"""
_SUMS = """sum(input_tokens), sum(output_tokens), sum(cached_tokens), sum(cache_write_tokens),
           sum(cost), max(estimated), sum(unpriced_calls), sum(calls)"""


class Budgets:
    """What has been spent is stored, summed by day, user, channel and model."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._days: dict[date, dict[str, Account]] = defaultdict(dict)

    @contextlib.asynccontextmanager
    async def reserve(
        self, ticket: Ticket, turn: Account, limits: Limits, wanted: Usage
    ) -> AsyncIterator[list[tuple[str, Usage]]]:
        """Raises `budget`, or holds `wanted` until the block has listed each model's real usage."""
        day = await self._today(ticket.user)
        accounts = [*turn.lineage, day]
        for account in accounts:
            account.check("day" if account is day else "turn", account.limits or limits, wanted)
        spent: list[tuple[str, Usage]] = []
        for account in accounts:
            account.reserved.append(wanted)
        try:
            yield spent
        finally:
            for account in accounts:
                account.reserved.remove(wanted)
                account.spent = sum((usage for _, usage in spent), account.spent)
            key = (clock.today().isoformat(), ticket.user, ticket.channel or "")
            if rows := [(*key, model, *_one_call(usage)) for model, usage in spent]:
                # It is on disk no later than the step that it paid for.
                self._database.later(lambda db: db.executemany(_ADD, rows).close())

    async def report(self, user: str | None, wanted: ReportUsage) -> UsageReport:
        """One user's, or with None everyone's."""
        since = (clock.today() - timedelta(wanted.days - 1)).isoformat()

        def sums(db: Connection, by: list[Grouping]) -> list[Spending]:
            # The column names are literals of a type that the request was decoded into.
            columns = ", ".join(by) or "NULL"
            query = f"""SELECT {_SUMS}, {columns} FROM spending
                        WHERE day BETWEEN ? AND ? AND user = coalesce(?, user)
                        GROUP BY {columns} ORDER BY {columns} LIMIT {MAX_ROWS}"""
            rows = [
                Spending(*row[:8], **dict(zip(by, row[8:], strict=False)))
                for row in db.execute(query, (since, clock.today().isoformat(), user))
            ]
            for row in rows:
                row.estimated, row.channel = bool(row.estimated), row.channel or None
            return rows

        def work(db: Connection) -> UsageReport:
            total = next(iter(sums(db, [])), Spending())
            by_model = sums(db, ["model"]) if total.unpriced_calls else []
            unpriced = [row.model for row in by_model if row.model and row.unpriced_calls]
            return UsageReport(sums(db, list(dict.fromkeys(wanted.by))), total, unpriced)

        return await self._database.run(work)

    async def _today(self, user: str) -> Account:
        today = clock.today()
        self._days = defaultdict(dict, {today: self._days[today]})
        accounts = self._days[today]
        if user not in accounts:
            report = await self.report(user, ReportUsage([], days=1))
            accounts.setdefault(user, Account(report.total))
        return accounts[user]


def _one_call(usage: Usage) -> list[object]:
    *figures, unpriced_calls = vars(usage).values()
    return [*figures, 1, unpriced_calls]


def relabel_spending(db: Connection, user: str, channel: str, to: str) -> None:
    statement = "DELETE FROM spending WHERE user = ? AND channel = ? RETURNING *"
    rows = db.execute(statement, (user, channel)).fetchall()
    db.executemany(_ADD, [(day, user, to, *rest) for day, _, _, *rest in rows])
