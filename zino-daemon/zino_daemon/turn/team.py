"""A lead's teammates. They last, but work only as children of the lead's turn, on its budget."""

import asyncio
import logging
import os
from typing import TYPE_CHECKING

from zino_common.api import Task
from zino_common.errors import ZinoError, advise
from zino_common.prompt import tokens
from zino_common.prompt.record import Call, Result
from zino_common.roles.role import Role

from ..family.roster import LEAD, Roster
from ..journal import Entry
from .mail import Box
from .subagents import report

if TYPE_CHECKING:
    from ..parts import Parts
    from .pipeline import RunningTurn

log = logging.getLogger(__name__)

LONGEST_MESSAGE = 20_000


class Team:
    def __init__(self, lead: "RunningTurn", parts: "Parts") -> None:
        self.roster = Roster(parts.database, lead.entry.ticket)
        self.busy: dict[str, asyncio.Task[None]] = {}
        self.exhausted: ZinoError | None = None
        """Set once a teammate could not be woken."""
        self._lead = lead
        self._parts = parts

    def box(self, member: str) -> Box:
        ticket = self._lead.entry.ticket
        return Box(ticket.owner, ticket.channel or "", member)

    async def send(self, sender: str, to: list[str], text: str, mail_id: str | None = None) -> None:
        members = await self.roster.members()
        for name in to:
            await self._parts.mail.post(
                self.box(name), sender, tokens.shorten(text, LONGEST_MESSAGE), mail_id
            )
            if name in members:
                self._wake(name, members[name].agent)

    async def resume(self, orphans: list[Entry]) -> None:
        """Take up the teammates that a restart interrupted, or kept from their mail."""
        for entry in orphans:
            self._attend(entry.member or "", entry)
        for member in (await self.roster.members()).values():
            self._wake(member.name, member.agent)

    def stop(self) -> None:
        for task in self.busy.values():
            task.cancel()

    def _wake(self, name: str, agent: str) -> None:
        if name not in self.busy and self._parts.mail.holds([self.box(name)]):
            message = (
                f"You are {name}, in a team whose lead is called {LEAD}. Act on the messages that "
                "follow; the tools `message` and `tasks` reach the team. Your answer goes to the "
                "lead, and you are woken when there is more."
            )
            entry = self._lead.children.entry(
                f"@{name}", Role(name=agent), message, os.urandom(8).hex()
            )
            entry.member = name
            self._attend(name, entry)

    def _attend(self, name: str, entry: Entry) -> None:
        try:
            child = self._lead.children.start(entry)
        except ZinoError as error:
            self.exhausted = error
            return

        async def attend() -> None:
            ok, text = report(await asyncio.shield(child))
            try:
                # An answer is posted by the teammate's own turn, which outlives a crash.
                if not ok:
                    await self.send(name, [LEAD], text)
            except ZinoError as error:
                log.warning("a teammate's failure was not passed on: %s", error.code)
            del self.busy[name]
            if ok:
                self._wake(name, entry.agent or "")
            self._parts.mail.stir()

        self.busy[name] = asyncio.create_task(attend())


async def teammate(turn: "RunningTurn", call: Call) -> Result:
    name, team = call.arguments["name"], turn.root.team
    role = await turn.part.find("agent", call.arguments.get("agent", "general"))
    await team.roster.enlist(name, role.name)
    await team.send(LEAD, [name], call.arguments["task"])
    return Result(call.call_id, True, f"{name} has started. End your reply to wait for its answer.")


async def message(turn: "RunningTurn", call: Call) -> Result:
    to, me, team = call.arguments["to"], turn.entry.member or LEAD, turn.root.team
    others = [name for name in (LEAD, *await team.roster.members()) if name != me]
    if not others or to not in ("all", *others):
        raise ZinoError(
            "not_found", f"nobody in the team is called {to!r}; {advise(to, ['all', *others])}"
        )
    await team.send(me, others if to == "all" else [to], call.arguments["text"])
    return Result(call.call_id, True, "Sent.")


async def tasks(turn: "RunningTurn", call: Call) -> Result:
    me, team, given = turn.entry.member or LEAD, turn.root.team, call.arguments
    number, ready = int(given.get("number", 0)), []
    match given["action"]:
        case "add" if given.get("title"):
            added = await team.roster.add(given["title"], list(map(int, given.get("after", []))))
            said, ready = _line(added), [added] * (added.state == "ready")
        case "add":
            raise ZinoError("bad_request", "a new task needs a `title`")
        case "claim":
            claimed = await team.roster.claim(me, number)
            said = _line(claimed) if claimed else "No task is ready. You are told when one is."
        case "done" | "release":
            result = given.get("result", "") if given["action"] == "done" else None
            said, ready = "Noted.", await team.roster.settle(me, number, result)
        case _:
            said = "\n".join(map(_line, await team.roster.tasks())) or "There are no tasks."
    if ready:
        others = [name for name in await team.roster.members() if name != me]
        news = "Ready to be claimed:\n" + "\n".join(map(_line, ready))
        await team.send(me, others, news)
        said += "" if given["action"] == "add" else f" {news}"
    return Result(call.call_id, True, said)


def _line(task: Task) -> str:
    after = f", after {task.after}" if task.after else ""
    whose = f" by {task.member}" if task.member else ""
    return f"{task.number}. {task.title} ({task.state}{whose}{after}) {task.result or ''}".strip()
