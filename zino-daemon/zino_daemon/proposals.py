"""host_plan with nobody at a terminal: the plan is kept until its user applies or drops it."""

import hashlib
import json
import os
import time
from sqlite3 import Connection

from zino_common import api, ops
from zino_common.errors import ZinoError, brief
from zino_common.policy.callers import Caller
from zino_common.prompt import masks
from zino_common.prompt.record import Call, Result
from zino_common.storage.database import Database, to_json
from zino_common.typed import decode

from .turn.state import OpenTurn

KEPT = 50
"""For each user. A new one pushes out the oldest."""
_DIAGNOSER = "zino-diagnose"
"""The account of OnFailure=. Its plans are for those who may read its diagnoses."""


class Proposals:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def propose(self, turn: OpenTurn, call: Call) -> Result:
        from zino_plans.plan import read

        plan = read(call.arguments)
        masks.require_none_added("", " ".join(plan.commands))
        paths = list(map(os.path.normpath, plan.paths))
        for tool in plan.tools:
            await turn.authorizer.confirm(call, ops.Need(call.call_id, "call", tool, paths=paths))
        ticket, marked = turn.root.entry.ticket, turn.record.outside
        place = (ticket.user, ticket.channel, turn.root.record.turn_id)
        made = api.Proposal(os.urandom(4).hex(), time.time(), *place, call.arguments, marked)
        made.job = turn.root.entry.job
        # A job that finds the same fault every night proposes one plan, however it words the goal.
        same = hashlib.sha256(repr((plan.steps, plan.check, plan.reload)).encode()).hexdigest()

        def work(db: Connection) -> None:
            statement = "DELETE FROM proposals WHERE user = ? AND plan = ? RETURNING id"
            if earlier := db.execute(statement, (made.user, same)).fetchall():
                made.plan_id = earlier[0][0]
            row = (made.plan_id, made.user, same, to_json(made))
            db.execute("INSERT INTO proposals VALUES (?, ?, ?, ?)", row)
            statement = """DELETE FROM proposals WHERE rowid IN (SELECT rowid FROM proposals
                           WHERE user = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)"""
            db.execute(statement, (made.user, KEPT))

        await self._database.run(work)
        if made.plan_id not in turn.root.entry.plan_ids:
            turn.root.entry.plan_ids.append(made.plan_id)
        told = "Proposed, not applied: nothing has changed, and the plan is untried."
        how = f"Tell the user to run `zino-cli plans apply {made.plan_id}` at a terminal."
        return Result(call.call_id, True, f"{told} {how}")

    async def seen_by(self, caller: Caller) -> list[api.Proposal]:
        shared = _DIAGNOSER if caller.in_any(["adm"]) and not caller.token else None
        query = "SELECT proposal FROM proposals WHERE user IN (?, ?) ORDER BY rowid"
        rows = await self._database.execute(query, caller.user, shared)
        return [decode(api.Proposal, json.loads(text)) for (text,) in rows]

    async def find(self, caller: Caller, plan_id: str) -> api.Proposal:
        for each in await self.seen_by(caller):
            if each.plan_id == plan_id:
                return each
        advice = "`zino-cli plans` lists them"
        raise ZinoError("not_found", f"no plan {brief(plan_id)} is proposed; {advice}")

    async def drop(self, plan_id: str) -> None:
        await self._database.execute("DELETE FROM proposals WHERE id = ?", plan_id)
