"""What has been spent, summed by day, user, channel and model."""

import json
from collections.abc import Sequence
from datetime import timedelta
from sqlite3 import Connection

from zino_common import clock
from zino_common.api import Grouping, ReportUsage, Spending, UsageReport
from zino_common.database import Database
from zino_common.operation import Ticket
from zino_common.record import Usage

MAX_ROWS = 10_000

# No row mixes calls that have a cost with calls that don't, so a NULL cost tells how many lack one.
# If a model has both kinds in a day, the later kind's row has a control character after the name.
_ADD = """
    INSERT INTO spending VALUES (
        :day, :user, :channel,
        :model || coalesce((
            SELECT char(31) FROM spending
            WHERE (day, user, channel, model) = (:day, :user, :channel, :model)
                AND (cost IS NULL) != (:cost IS NULL)
        ), ''),
        :input_tokens, :output_tokens, :cached_tokens, :cache_write_tokens, :cost, :estimated, 1
    ) ON CONFLICT DO UPDATE SET
        input_tokens = input_tokens + excluded.input_tokens,
        output_tokens = output_tokens + excluded.output_tokens,
        cached_tokens = cached_tokens + excluded.cached_tokens,
        cache_write_tokens = cache_write_tokens + excluded.cache_write_tokens,
        cost = cost + excluded.cost,
        estimated = estimated OR excluded.estimated,
        calls = calls + 1
"""
_SUMS = """sum(input_tokens), sum(output_tokens), sum(cached_tokens), sum(cache_write_tokens),
           sum(cost), max(estimated), sum(calls * unpriced), sum(calls)"""
_PERIOD = """(
    SELECT day, user, channel, rtrim(model, char(31)) AS model, input_tokens, output_tokens,
        cached_tokens, cache_write_tokens, cost, estimated, calls,
        cost IS NULL AND rtrim(model, char(31)) NOT IN (SELECT value FROM json_each(:local))
            AS unpriced
    FROM spending WHERE day BETWEEN :since AND :today AND user = coalesce(:user, user)
)"""


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, ticket: Ticket, spent: list[tuple[str, Usage]]) -> None:
        """Nobody waits: it is on disk no later than the step that it paid for."""
        key = {
            "day": clock.today().isoformat(),
            "user": ticket.user,
            "channel": ticket.channel or "",
        }
        if rows := [{**key, "model": model, **vars(usage)} for model, usage in spent]:
            self._database.later(lambda db: db.executemany(_ADD, rows).close())

    async def report(
        self, user: str | None, wanted: ReportUsage, local: Sequence[str] = ()
    ) -> UsageReport:
        """One user's, or with None everyone's. The `local` models need no price."""
        since = (clock.today() - timedelta(wanted.days - 1)).isoformat()
        today = clock.today().isoformat()
        period = {"since": since, "today": today, "user": user, "local": json.dumps(local)}

        def sums(db: Connection, by: list[Grouping]) -> list[Spending]:
            # The column names are literals of a type that the request was decoded into.
            columns = ", ".join(by) or "NULL"
            query = f"""SELECT {_SUMS}, {columns} FROM {_PERIOD}
                        GROUP BY {columns} ORDER BY {columns} LIMIT {MAX_ROWS}"""
            rows = [
                Spending(*row[:8], **dict(zip(by, row[8:], strict=False)))
                for row in db.execute(query, period)
            ]
            for row in rows:
                row.estimated, row.channel = bool(row.estimated), row.channel or None
            return rows

        def work(db: Connection) -> UsageReport:
            total = next(iter(sums(db, [])), Spending())
            query = f"SELECT DISTINCT model FROM {_PERIOD} WHERE unpriced ORDER BY model"
            unpriced = [row[0] for row in db.execute(f"{query} LIMIT {MAX_ROWS}", period)]
            return UsageReport(sums(db, list(dict.fromkeys(wanted.by))), total, unpriced)

        return await self._database.run(work)
