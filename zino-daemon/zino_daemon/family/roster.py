"""What is stored of a team: its members, and its list of tasks."""

import json
from sqlite3 import Connection

from zino_common.api import Member, Task
from zino_common.errors import ZinoError
from zino_common.storage.database import Database, to_json
from zino_common.wire.operation import Ticket

LEAD = "lead"
MAX_MEMBERS = 8
MAX_TASKS = 200

_TEAM = "owner = ? AND channel = ?"


class Roster:
    def __init__(self, database: Database, lead: Ticket) -> None:
        self._database = database
        self._key = (lead.owner, lead.channel)

    async def members(self) -> dict[str, Member]:
        query = f"SELECT name, agent FROM members WHERE {_TEAM} ORDER BY rowid"
        return {row[0]: Member(*row) for row in await self._database.execute(query, *self._key)}

    async def enlist(self, name: str, agent: str) -> None:
        members = await self.members()
        if name in (LEAD, "all", "user", *members):
            raise ZinoError("exists", f"the name {name!r} is taken; send it a message instead")
        if len(members) >= MAX_MEMBERS:
            raise ZinoError("too_large", f"a team has at most {MAX_MEMBERS} teammates")
        await self._database.execute(
            "INSERT INTO members VALUES (?, ?, ?, ?)", *self._key, name, agent
        )

    async def disband(self) -> None:
        def work(db: Connection) -> None:
            for table in ("members", "tasks", "mail"):
                db.execute(f"DELETE FROM {table} WHERE {_TEAM}", self._key)

        await self._database.run(work)

    async def tasks(self) -> list[Task]:
        return await self._database.run(self._tasks)

    async def add(self, title: str, after: list[int]) -> Task:
        """It can depend only on earlier tasks, so there is no cycle."""

        def work(db: Connection) -> Task:
            count = len(self._tasks(db))
            if count >= MAX_TASKS:
                raise ZinoError("too_large", f"a team has at most {MAX_TASKS} tasks")
            if unknown := [number for number in after if not 1 <= number <= count]:
                raise ZinoError("not_found", f"there is no task {unknown[0]}")
            row = (*self._key, count + 1, title, to_json(after))
            db.execute("INSERT INTO tasks VALUES (?, ?, ?, ?, ?, NULL, NULL)", row)
            return self._tasks(db)[-1]

        return await self._database.run(work)

    async def claim(self, member: str, number: int | None) -> Task | None:
        """That task, or else the first that is ready."""

        def work(db: Connection) -> Task | None:
            tasks = self._tasks(db)
            task = (
                _numbered(tasks, number)
                if number
                else next((t for t in tasks if t.state == "ready"), None)
            )
            if task and task.state != "ready" and (task.state, task.member) != ("claimed", member):
                raise ZinoError("conflict", f"task {task.number} is {task.state}, not ready")
            return task and self._update(db, task, member, None)

        return await self._database.run(work)

    async def settle(self, member: str, number: int, result: str | None) -> list[Task]:
        """Finish a task, or with no result give it up. Returns those that this makes ready."""

        def work(db: Connection) -> list[Task]:
            before = self._tasks(db)
            task = _numbered(before, number)
            if task.state != "claimed" or member not in (task.member, LEAD):
                raise ZinoError("conflict", f"task {number} is not yours; claim it first")
            self._update(db, task, None if result is None else task.member, result)
            pairs = zip(before, self._tasks(db), strict=True)
            return [new for old, new in pairs if new.state == "ready" != old.state]

        return await self._database.run(work)

    def _update(self, db: Connection, task: Task, member: str | None, result: str | None) -> Task:
        statement = f"UPDATE tasks SET member = ?, result = ? WHERE {_TEAM} AND number = ?"
        db.execute(statement, (member, result, *self._key, task.number))
        return self._tasks(db)[task.number - 1]

    def _tasks(self, db: Connection) -> list[Task]:
        query = (
            f"SELECT number, title, after, member, result FROM tasks WHERE {_TEAM} ORDER BY number"
        )
        tasks: list[Task] = []
        for number, title, after, member, result in db.execute(query, self._key).fetchall():
            task = Task(number, title, json.loads(after), "ready", member, result)
            if member:
                task.state = "claimed" if result is None else "done"
            elif any(tasks[earlier - 1].state != "done" for earlier in task.after):
                task.state = "blocked"
            tasks.append(task)
        return tasks


def _numbered(tasks: list[Task], number: int) -> Task:
    if not 1 <= number <= len(tasks):
        raise ZinoError("not_found", f"there is no task {number}")
    return tasks[number - 1]
