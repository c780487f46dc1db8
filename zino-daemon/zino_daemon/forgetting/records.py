"""Erases a text from the daemon's database, apart from the turns that it holds."""

import json
from sqlite3 import Connection
from typing import Any

from zino_common import api, ops
from zino_common.forgetting.phrase import Everything
from zino_common.storage.database import to_json
from zino_common.typed import decode

from ..authority.budgets import relabel_spending
from ..jobs.store import Progress, StoredJob
from ..journal import outcome_in, redacted_outcome
from ..outbox import store as outbox
from .scope import Scope

_OF_A_TEAM = {
    "mail": ("message to an agent", "text"),
    "tasks": ("task", "title", "result"),
    "marks": ("mark", "source"),
}
"""By table: what a row is called, and its columns that hold words."""


def sweep(
    db: Connection, scope: Scope, wanted: ops.Sweep, emptied: list[str], jobs: list[StoredJob]
) -> api.Forgotten:
    """`emptied` are the ids of the turns that lose all their words."""
    records = _Records(db, scope, wanted)
    records.of_channels()
    for user in scope.users:
        records.outcomes(user, emptied)
        records.grants(user)
        records.plans(user)
        records.spending(user)
        records.reports(user, jobs)
    records.preferences()
    for job in jobs:
        records.runs(job)
    return records.report


class _Records:
    def __init__(self, db: Connection, scope: Scope, wanted: ops.Sweep) -> None:
        self.report = api.Forgotten(0)
        self._db, self._scope, self._dry_run = db, scope, wanted.dry_run
        self._phrase = wanted.phrase()

    def _write(self, statement: str, *values: object) -> None:
        if not self._dry_run:
            self._db.execute(statement, values)

    def _rows(self, table: str, columns: str, key: str, whose: str) -> list[Any]:
        """The rowid, the channel and these columns, of the project's."""
        query = f"SELECT rowid, channel, {columns} FROM {table} WHERE {key} = ?"
        return [row for row in self._db.execute(query, (whose,)) if self._scope.has_channel(row[1])]

    def _renamed(self, channel: str | None) -> str | None:
        """One that still exists takes its records along when it is renamed."""
        return (
            channel if channel is None or self._exists(channel) else self._phrase.renamed(channel)
        )

    def _exists(self, channel: str) -> bool:
        return channel in self._scope.projects

    def of_channels(self) -> None:
        phrase, owner = self._phrase, self._scope.owner
        for table, (kind, *columns) in _OF_A_TEAM.items():
            for row, channel, *texts in self._rows(table, ", ".join(columns), "owner", owner):
                if (clean := phrase.erased_from(texts)) != texts:
                    self.report.add(kind, _place(channel), phrase.excerpt(*filter(None, texts)))
                    changes = ", ".join(f"{column} = ?" for column in columns)
                    self._write(f"UPDATE {table} SET {changes} WHERE rowid = ?", *clean, row)
        for row, channel, host in self._rows("reached", "host", "owner", owner):
            if phrase.is_in(host):
                self.report.add("known host", _place(channel), host, whole=True)
                self._write("DELETE FROM reached WHERE rowid = ?", row)

    def outcomes(self, user: str, emptied: list[str]) -> None:
        rows = self._rows("outcomes", "project, turn_id, request_id, outcome", "user", user)
        for row, channel, project, turn_id, request_id, stored in rows:
            if not self._scope.has_channel(channel, project):
                continue
            phrase, clean = Everything() if turn_id in emptied else self._phrase, stored
            where = f"{_place(self._renamed(channel))}, turn {turn_id}"
            if phrase.may_be_in(stored):
                outcome = outcome_in(stored)
                if (erased := to_json(redacted_outcome(outcome, phrase))) != to_json(outcome):
                    said = outcome.full_text if isinstance(outcome, api.Answer) else outcome.message
                    self.report.add("kept answer", where, self._phrase.excerpt(said))
                    clean = erased
            if self._phrase.is_in(request_id):
                self.report.left.append(f"the request id of turn {turn_id}, for up to 7 days")
            if (clean, new := self._renamed(channel)) != (stored, channel):
                statement = "UPDATE outcomes SET outcome = ?, channel = ? WHERE rowid = ?"
                self._write(statement, clean, new, row)

    def grants(self, user: str) -> None:
        phrase = self._phrase
        rows = self._rows("grants", "kind, subject, described", "user", user)
        for row, channel, kind, subject, described in rows:
            whole = kind != "call" and phrase.is_in(subject)  # That of a call is a hash.
            if whole and channel is None:
                self.report.left.append(f"grant {row}, which holds for all your projects")
            elif whole or phrase.is_in(described):
                self.report.add("grant", str(row), phrase.excerpt(described, subject), whole=whole)
                statement = "UPDATE grants SET described = ? WHERE rowid = ?"
                self._write(statement, phrase.erased(described), row)
                self._write("DELETE FROM grants WHERE rowid = ? AND ?", row, whole)

    def plans(self, user: str) -> None:
        """A plan with a gap would do something else, so it goes whole."""
        phrase, query = self._phrase, "SELECT id, proposal FROM proposals WHERE user = ?"
        for plan_id, stored in self._db.execute(query, (user,)).fetchall():
            proposal = json.loads(stored)
            if not self._scope.has_channel(
                channel := proposal["channel_id"], proposal.get("project")
            ):
                continue
            said = [proposal["plan"], proposal.get("parameters")]
            if phrase.erased_from(said) != said:
                self.report.add("proposed plan", plan_id, phrase.excerpt(to_json(said)), whole=True)
                self._write("DELETE FROM proposals WHERE id = ?", plan_id)
            elif (new := self._renamed(channel)) != channel:
                statement = "UPDATE proposals SET proposal = ? WHERE id = ?"
                self._write(statement, to_json(proposal | {"channel_id": new}), plan_id)
        query = "SELECT plan_id, application FROM applications WHERE user = ?"
        applied = set()
        for name, stored in self._db.execute(query, (user,)):
            proposal = json.loads(stored)["proposal"]
            if self._scope.has_channel(proposal["channel_id"], proposal.get("project")):
                applied |= {name} if phrase.is_in(stored) else set()
        for name in sorted(applied):
            self.report.left.append(f"the record of plan {name}, which its undo needs")

    def spending(self, user: str) -> None:
        for channel in {channel for _, channel, _ in self._rows("spending", "day", "user", user)}:
            if (new := self._renamed(channel)) and new != channel:
                self.report.add("name", "a former channel, in the usage", channel)
                if not self._dry_run:
                    relabel_spending(self._db, user, channel, new)

    def reports(self, user: str, jobs: list[StoredJob]) -> None:
        """A user's own, of every project; of a group's members, only those of its jobs."""
        ours = {job.name for job in jobs if job.owner == user}
        entries = outbox.entries(self._db, user=user)
        entries = [each for each in entries if each.job in ours or not self._scope.is_group]
        for entry, text in outbox.redact(self._db, entries, self._phrase, dry_run=self._dry_run):
            self.report.add("undelivered report", str(entry.id), self._phrase.excerpt(text))

    def preferences(self) -> None:
        """They hold for every project."""
        query = "SELECT preferences FROM preferences WHERE user = ?"
        for (stored,) in self._db.execute(query, (self._scope.owner,)):
            if self._phrase.is_in(json.loads(stored).get("instructions", "")):
                self.report.left.append("your instructions in the web page's Settings")

    def runs(self, job: StoredJob) -> None:
        query = "SELECT run_id, progress FROM job_runs WHERE owner = ? AND job = ?"
        for run_id, stored in self._db.execute(query, job.key).fetchall():
            progress = decode(Progress, json.loads(stored))
            if said := progress.erase(self._phrase):
                self.report.add("run", f"job {job.name}, {run_id}", self._phrase.excerpt(*said))
                statement = "UPDATE job_runs SET progress = ? WHERE run_id = ?"
                self._write(statement, to_json(progress), run_id)


def _place(channel: str | None) -> str:
    return f"channel {channel}" if channel else "no channel"
