"""Jobs and their runs, as the daemon's database keeps them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from sqlite3 import Connection
from typing import Literal

from zino_common.api import ChatReport, JobDefinition, JobRun, OwnerRules
from zino_common.config.settings import Rule
from zino_common.forgetting.phrase import Phrase
from zino_common.schedule.problems import Change, Problem
from zino_common.schedule.verdicts import Failure
from zino_common.storage.database import Database, to_json
from zino_common.typed import decode

from ..outbox import store as outbox

KEPT_RUNS = 200
"""For each job and outcome, so that quiet runs push out no failure."""

Key = tuple[str, str]
Stage = Literal["waiting", "acting", "done"]


@dataclass
class StoredJob:
    """It is stored: add, never reshape."""

    owner: str
    name: str
    definition: JobDefinition
    file: str | None = None
    paused: bool = False
    next_due: float | None = None
    seen: str | None = None
    """The check's output at the last run that ended well."""
    group: str | None = None
    """The group that let its owner in when it was made. It runs only while they are in it."""
    token: str | None = None
    """The one that it was made with, which keeps an administrator's rights from its runs."""
    problems: list[Problem] = field(default_factory=list)
    """Those that it has reported as an alert."""
    failure: Failure | None = None
    audited: dict[str, list[str]] = field(default_factory=dict)
    """For each look, digests of its records in the audit trail on `audited_day`."""
    audited_day: int = 0

    @property
    def key(self) -> Key:
        return self.owner, self.name

    @property
    def channel(self) -> str:
        return self.definition.channel or f"job-{self.name}"


@dataclass
class Progress:
    """A run, with what it takes to go on after a restart. It is stored: add, never reshape."""

    run: JobRun
    input: str | None = None
    message: str | None = None
    """Set once the check is behind it."""
    seen: str | None = None
    token: str | None = None
    """The one that started it."""
    stage: Stage = "acting"
    """Of its check: `acting` is on disk before that can act, and it is then not begun again.

    Once the run has ended, `done` says that its report is in the outbox, and `acting` that a
    release without one was sending it. The first release kept no stage."""
    check_only: bool = False
    check_failed: bool = False
    change: Change | None = None
    """What an alert's check has found. The job takes it over with the run's end."""
    news: ChatReport | None = None
    """What became of a plan, if this run follows that up."""

    def erase(self, phrase: Phrase) -> list[str]:
        """Returns what held it."""
        held = []
        for record, names in (
            (self, ("input", "message", "seen")),
            (self.run, ("text", "denied", "undelivered", "summary")),
            (self.news, ("subject", "text") if self.news else ()),
        ):
            for name in names:
                if (clean := phrase.erased_from(said := getattr(record, name))) != said:
                    setattr(record, name, clean)
                    held.append(str(said))
        return held


class Store:
    def __init__(self, database: Database) -> None:
        self.owner_rules = RulesOfOwners(database)
        self._database = database

    async def jobs(self) -> list[StoredJob]:
        rows = await self._database.execute("SELECT job FROM jobs")
        return [decode(StoredJob, json.loads(text)) for (text,) in rows]

    async def save(
        self,
        job: StoredJob,
        runs: Sequence[Progress] = (),
        *,
        settled: bool = False,
        also: Callable[[Connection], None] | None = None,
    ) -> None:
        """In one transaction, so no run falls due without a record. A settled one is reported."""
        row = (*job.key, to_json(job))
        rows = [
            (p.run.run_id, *job.key, p.run.outcome, settled, to_json(p))
            for p in (Progress(each.run) if settled else each for each in runs)
        ]

        def work(db: Connection) -> None:
            db.execute("INSERT OR REPLACE INTO jobs VALUES (?, ?, ?)", row)
            statement = """INSERT INTO job_runs VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (run_id) DO
                           UPDATE SET (outcome, settled, progress) =
                           (excluded.outcome, excluded.settled, excluded.progress)"""
            db.executemany(statement, rows)
            statement = """DELETE FROM job_runs WHERE rowid IN (SELECT rowid FROM job_runs
                           WHERE owner = ? AND job = ? AND outcome = ? AND settled
                           ORDER BY rowid DESC LIMIT -1 OFFSET ?)"""
            db.executemany(statement, [(*each[1:4], KEPT_RUNS) for each in rows])
            if also:
                also(db)

        await self._database.run(work)

    async def remove(self, job: StoredJob) -> None:
        def work(db: Connection) -> None:
            db.execute("DELETE FROM jobs WHERE owner = ? AND name = ?", job.key)
            db.execute("DELETE FROM job_runs WHERE owner = ? AND job = ?", job.key)

        await self._database.run(work)

    async def runs(self, job: StoredJob, limit: int) -> list[JobRun]:
        """The latest, oldest first."""
        query = """SELECT progress FROM job_runs WHERE owner = ? AND job = ?
                   ORDER BY rowid DESC LIMIT ?"""
        rows = await self._database.execute(query, *job.key, limit)
        runs = [decode(JobRun, json.loads(text)["run"]) for (text,) in reversed(rows)]
        return await self._database.read(lambda db: [_as_it_stands(db, run) for run in runs])

    async def as_it_stands(self, run: JobRun) -> JobRun:
        return await self._database.read(lambda db: _as_it_stands(db, run))

    async def undelivered(self, run: JobRun) -> list[str]:
        return await self._database.read(lambda db: outbox.undelivered(db, run.run_id))

    async def has_run(self, run_id: str) -> bool:
        return bool(await self._database.execute("SELECT 1 FROM job_runs WHERE run_id = ?", run_id))

    async def unsettled(self) -> list[Progress]:
        query = "SELECT progress FROM job_runs WHERE NOT settled ORDER BY rowid"
        return [decode(Progress, json.loads(t)) for (t,) in await self._database.execute(query)]


def _as_it_stands(db: Connection, run: JobRun) -> JobRun:
    """What became of its report is not stored with it, since later tries change that."""
    lines = filter(None, [*outbox.undelivered(db, run.run_id), run.undelivered])
    return replace(run, undelivered="\n".join(lines) or None)


class RulesOfOwners:
    """Each user's own, as their zino-cli last read them. No service may read the file itself."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._kept: dict[str, OwnerRules] = {}

    async def load(self) -> None:
        rows = await self._database.execute("SELECT owner, rules FROM owner_rules")
        self._kept = {owner: decode(OwnerRules, json.loads(text)) for owner, text in rows}

    def is_news(self, owner: str, sent: OwnerRules) -> bool:
        """Only their own file can take them away, and not a zino-cli that looks elsewhere."""
        kept = self._kept.get(owner)
        return sent != kept if sent.rules else kept is not None and kept.file == sent.file

    async def put(self, owner: str, sent: OwnerRules) -> None:
        if sent.rules:
            statement = "INSERT OR REPLACE INTO owner_rules VALUES (?, ?)"
            await self._database.execute(statement, owner, to_json(sent))
            self._kept[owner] = sent
        else:
            await self._database.execute("DELETE FROM owner_rules WHERE owner = ?", owner)
            self._kept.pop(owner, None)

    def of(self, job: StoredJob) -> OwnerRules | None:
        """A job in a file is root's, and has the rules that root gave it."""
        return None if job.file else self._kept.get(job.owner)

    def of_user(self, user: str) -> list[Rule]:
        return self._kept[user].rules if user in self._kept else []

    def followed_by(self, job: StoredJob) -> list[Rule]:
        kept = self.of(job)
        return kept.rules if kept else []
