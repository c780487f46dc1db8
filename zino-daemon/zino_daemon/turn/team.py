"""A lead's teammates. They last, but work only as children of the lead's turn, on its budget."""

import asyncio
import json
import logging
import os
from sqlite3 import Connection

from zino_common import ops
from zino_common.api import Member, Task, TeamState
from zino_common.errors import ZinoError
from zino_common.prompt import tokens
from zino_common.roles.children import LEAD
from zino_common.roles.role import Role
from zino_common.storage.database import Database, to_json
from zino_common.wire.operation import Ticket

from ..entry import Entry
from .mail import Box, Mail
from .subagents import Children, report

log = logging.getLogger(__name__)

MAX_MEMBERS = 8
LONGEST_MESSAGE = 20_000

_TEAM = "owner = ? AND channel = ?"


class Roster:
    """What is stored of a team: its members, and its list of tasks."""

    def __init__(self, database: Database, lead: Ticket) -> None:
        self._database = database
        self._key = (lead.owner, lead.channel)

    async def members(self) -> dict[str, Member]:
        query = f"SELECT name, agent FROM members WHERE {_TEAM} ORDER BY rowid"
        return {row[0]: Member(*row) for row in await self._database.execute(query, *self._key)}

    async def state(self) -> TeamState:
        team = TeamState(list((await self.members()).values()), [])
        query = f"SELECT number, title, after, member, result FROM tasks WHERE {_TEAM} ORDER BY 1"
        for number, title, after, member, result in await self._database.execute(query, *self._key):
            task = Task(number, title, json.loads(after), "ready", member, result)
            if member:
                task.state = "claimed" if result is None else "done"
            elif any(team.tasks[earlier - 1].state != "done" for earlier in task.after):
                task.state = "blocked"
            team.tasks.append(task)
        return team

    async def add(self, new: Member) -> None:
        members = await self.members()
        if new.name in (LEAD, "all", "user", *members):
            raise ZinoError("exists", f"the name {new.name!r} is taken; send it a message instead")
        if len(members) >= MAX_MEMBERS:
            raise ZinoError("too_large", f"a team has at most {MAX_MEMBERS} teammates")
        row = (*self._key, new.name, new.agent)
        await self._database.execute("INSERT INTO members VALUES (?, ?, ?, ?)", *row)

    async def save(self, task: Task) -> None:
        row = (*self._key, task.number, task.title, to_json(task.after), task.member, task.result)
        await self._database.execute("INSERT OR REPLACE INTO tasks VALUES (?,?,?,?,?,?,?)", *row)

    async def disband(self) -> None:
        def work(db: Connection) -> None:
            for table in ("members", "tasks", "mail"):
                db.execute(f"DELETE FROM {table} WHERE {_TEAM}", self._key)

        await self._database.run(work)


class Team:
    def __init__(self, lead: Ticket, children: Children, mail: Mail) -> None:
        self.roster = Roster(mail.database, lead)
        self.changing = asyncio.Lock()
        """Held from reading the roster to writing what follows from it."""
        self.busy: dict[str, asyncio.Task[None]] = {}
        self.exhausted: ZinoError | None = None
        """Set once a teammate could not be woken."""
        self._lead = lead
        self._children = children
        self._mail = mail

    def box(self, member: str) -> Box:
        return Box(self._lead.owner, self._lead.channel or "", member)

    async def send(self, sender: str, to: list[str], text: str, mail_id: str | None = None) -> None:
        members, text = await self.roster.members(), tokens.shorten(text, LONGEST_MESSAGE)
        for name in to:
            await self._mail.post(self.box(name), sender, text, mail_id)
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
        if name not in self.busy and self._mail.holds([self.box(name)]):
            message = (
                f"You are {name}, in a team whose lead is called {LEAD}. Act on the messages that "
                "follow; the tools `message` and `tasks` reach the team. Your answer goes to the "
                "lead, and you are woken when there is more."
            )
            child = ops.Child(f"@{name}", Role(name=agent), message)
            entry = self._children.entry(child, os.urandom(8).hex())
            entry.member = name
            self._attend(name, entry)

    def _attend(self, name: str, entry: Entry) -> None:
        try:
            child = self._children.start(entry)
        except ZinoError as error:
            self.exhausted = error
            return

        async def work() -> None:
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
            self._mail.notify()

        self.busy[name] = asyncio.create_task(work())
