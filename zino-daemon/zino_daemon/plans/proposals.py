"""Plans and actions that a turn has proposed. Each is kept until its user applies or drops it."""

import hashlib
import json
import os
import time
from sqlite3 import Connection
from typing import Any

from zino_common import api, ops
from zino_common.errors import ZinoError, brief
from zino_common.policy.callers import Caller
from zino_common.prompt import masks
from zino_common.prompt.record import Call, Result
from zino_common.root import actions
from zino_common.root.requests import Action, Change
from zino_common.storage.database import Database, to_json
from zino_common.typed import decode

from ..authority.tokens import Tokens
from ..turn.state import OpenTurn
from . import offers

KEPT = 50
"""For each user. A new one pushes out the oldest."""
_DIAGNOSER = "zino-diagnose"
"""The account of OnFailure=. Its plans are for those who may read its diagnoses."""


class Proposals:
    def __init__(self, database: Database, tokens: Tokens) -> None:
        self._database = database
        self._tokens = tokens

    async def propose(self, turn: OpenTurn, call: Call) -> Result:
        """The tool host_plan."""
        from zino_plans.plan import read

        plan = read(call.arguments)
        masks.require_none_added("", " ".join(plan.commands))
        paths = list(map(os.path.normpath, plan.paths))
        for tool in plan.tools:
            await turn.authorizer.confirm(call, ops.Need(call.call_id, "call", tool, paths=paths))
        # A job that finds the same fault every night proposes one plan, however it words the goal.
        same = (plan.steps, plan.check, plan.reload)
        return await self._keep(turn, call, _made(turn, call.arguments), same)

    async def propose_action(
        self, turn: OpenTurn, call: Call, action: Action, wanted: Change
    ) -> Result:
        made = _made(turn, actions.as_plan(action, wanted))
        made.action, made.parameters = wanted.action, wanted.parameters
        return await self._keep(turn, call, made, (made.action, sorted(made.parameters.items())))

    async def _keep(self, turn: OpenTurn, call: Call, made: api.Proposal, same: object) -> Result:
        digest = hashlib.sha256(repr(same).encode()).hexdigest()

        def work(db: Connection) -> None:
            statement = "DELETE FROM proposals WHERE user = ? AND plan = ? RETURNING id"
            if earlier := db.execute(statement, (made.user, digest)).fetchall():
                made.plan_id = earlier[0][0]
            row = (made.plan_id, made.user, digest, to_json(made))
            db.execute("INSERT INTO proposals VALUES (?, ?, ?, ?)", row)
            statement = """DELETE FROM proposals WHERE rowid IN (SELECT rowid FROM proposals
                           WHERE user = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)"""
            db.execute(statement, (made.user, KEPT))

        await self._database.run(work)
        if made.plan_id not in turn.root.entry.plan_ids:
            turn.root.entry.plan_ids.append(made.plan_id)
        told = "Proposed, not applied: nothing has changed, and the plan is untried."
        # A small model repeats these words, so they must suit the user too.
        button = "the button in the chat, or " * await self._can_be_tapped(turn, made)
        how = f"To apply it, use {button}`zino-cli plans apply {made.plan_id}` at a terminal."
        return Result(call.call_id, True, f"{told} {how}")

    async def _can_be_tapped(self, turn: OpenTurn, made: api.Proposal) -> bool:
        """Whether the turn's answer goes to a chat account that could apply it."""
        listed, ticket = turn.scope.on_host, turn.root.entry.ticket
        if not listed.listing.approvers:
            return False
        tokens = await self._tokens.of(made.user)
        accounts = [each.chat for each in tokens if made.job or each.name == ticket.token]
        try:
            offers.change_for(made, listed.listing)
        except ZinoError:
            return False
        return any(account in listed.listing.approvers for account in accounts)

    async def seen_by(self, caller: Caller) -> list[api.Proposal]:
        shared = _DIAGNOSER if caller.in_any(["adm"]) and not caller.token else None
        query = "SELECT proposal FROM proposals WHERE user IN (?, ?) ORDER BY rowid"
        rows = await self._database.execute(query, caller.user, shared)
        return [decode(api.Proposal, json.loads(text)) for (text,) in rows]

    async def find(self, caller: Caller, plan_id: str) -> api.Proposal:
        for each in await self.seen_by(caller):
            if each.plan_id == plan_id:
                return each
        advice = "it may have been applied or dropped, and `zino-cli plans` lists those that are"
        raise ZinoError("not_found", f"no plan {brief(plan_id)} is proposed; {advice}")

    async def drop(self, plan_id: str) -> None:
        await self._database.execute("DELETE FROM proposals WHERE id = ?", plan_id)


def _made(turn: OpenTurn, plan: dict[str, Any]) -> api.Proposal:
    entry, marked = turn.root.entry, turn.record.outside
    place = (entry.ticket.user, entry.ticket.channel, entry.record.turn_id)
    made = api.Proposal(os.urandom(4).hex(), time.time(), *place, plan, marked, entry.job)
    made.project = entry.ticket.project
    return made
