"""The outbox as the daemon's database keeps it. Each function is part of a transaction.

Triggers in schema/7 remove the entries of a job or token that is deleted.
"""

import json
import logging
import time
from collections.abc import Collection, Iterable
from dataclasses import fields
from sqlite3 import Connection

from zino_common import api, clock
from zino_common.errors import clipped
from zino_common.forgetting.phrase import Phrase
from zino_common.storage.database import to_json
from zino_common.typed import decode

from .entry import TRYING_SECONDS, Content, Entry, described

log = logging.getLogger(__name__)

MAX_ENTRIES = 2000
MAX_BYTES = 32 * 2**20
"""Both for each user."""

_GRACE_SECONDS = 3600
"""After downtime, so that the network and zino-bridge can come up before anything is given up."""
_LONGEST_SUBJECT = 200
_COLUMNS = [each.name for each in fields(Entry)]
_CHANGING = _COLUMNS[_COLUMNS.index("expires") :]


def entries(db: Connection, /, **equal: object) -> list[Entry]:
    """Oldest first."""
    return _select(db, " AND ".join(f"{column} = ?" for column in equal) or "1", *equal.values())


def to_decide(db: Connection, busy: Collection[int]) -> list[Entry]:
    """Without those that can only wait behind one like them, so that a long queue costs little."""
    condition = """problem ISNULL OR expires < ? OR id IN (SELECT value FROM json_each(?)) OR id IN
        (SELECT min(id) FROM outbox GROUP BY user, job, way, token, state, reached, refused)"""
    return _select(db, condition, clock.earliest(), to_json(list(busy)))


def _select(db: Connection, condition: str, *parameters: object) -> list[Entry]:
    query = f"SELECT {', '.join(_COLUMNS)} FROM outbox WHERE {condition} ORDER BY id"
    return [Entry(*row) for row in db.execute(query, parameters)]


def content(db: Connection, entry: Entry) -> Content | None:
    rows = db.execute("SELECT content FROM outbox WHERE id = ?", (entry.id,))
    return next((decode(Content, json.loads(text)) for (text,) in rows), None)


def chat_accounts(db: Connection, user: str) -> dict[str, str]:
    """By the name of each one's token."""
    query = """SELECT name, json_extract(token, '$.chat') AS chat FROM tokens WHERE user = ?
               AND chat NOT NULL AND coalesce(json_extract(token, '$.expires') > ?, 1)"""
    return dict(db.execute(query, (user, clock.latest())))


def add(
    db: Connection,
    user: str,
    what: Content,
    ways: Iterable[tuple[api.Way, str]],
    *,
    repeat: bool = False,
) -> None:
    """Each way comes with a chat account's token, or with the empty string."""
    report, text = what.report, to_json(what)
    statement = """INSERT OR IGNORE INTO outbox (way, token, user, job, report_id, subject, time,
                   expires, repeat, size, content) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
    about = (user, report.job, report.report_id, clipped(report.subject, _LONGEST_SUBJECT))
    rest = (time.time(), clock.latest() + TRYING_SECONDS, repeat, len(text.encode()), text)
    db.executemany(statement, [(*way, *about, *rest) for way in ways])
    _make_room(db, user)


def _make_room(db: Connection, user: str) -> None:
    """At the cost of what has failed, and then of the job and way with the most waiting."""
    full = "SELECT count(*) > ? OR total(size) > ? FROM outbox WHERE user = ?"
    oldest = """SELECT min(id) FROM outbox WHERE user = ? GROUP BY state = 'failed', job, way, token
                ORDER BY state = 'failed' DESC, count(*) DESC LIMIT 1"""
    while db.execute(full, (MAX_ENTRIES, MAX_BYTES, user)).fetchone()[0]:
        (entry,) = entries(db, id=db.execute(oldest, (user,)).fetchone()[0])
        log.warning("the outbox of %s is full; dropping the report %s", user, entry.report_id)
        drop(db, entry, "it was dropped from a full outbox")


def save(db: Connection, entry: Entry) -> None:
    statement = f"UPDATE outbox SET {', '.join(f'{name} = ?' for name in _CHANGING)} WHERE id = ?"
    db.execute(statement, (*(getattr(entry, name) for name in _CHANGING), entry.id))


def mark_sending(db: Connection, entry: Entry) -> bool:
    """False if it has been removed."""
    statement = "UPDATE outbox SET state = 'sending', audited = ? WHERE id = ?"
    return bool(db.execute(statement, (entry.audited, entry.id)).rowcount)


def explain(db: Connection, entry: Entry, why: str) -> None:
    """Why it waits, unless a try has told."""
    statement = "UPDATE outbox SET problem = ? WHERE id = ? AND (problem ISNULL OR NOT tries)"
    db.execute(statement, (why, entry.id))


def remove(db: Connection, entry: Entry) -> None:
    db.execute("DELETE FROM outbox WHERE id = ?", (entry.id,))


def overtake(db: Connection, arrived: Entry) -> None:
    statement = """UPDATE outbox SET content = json_set(content, '$.late', json('true'))
                   WHERE user = ? AND job = ? AND way = ? AND token = ? AND id < ?"""
    db.execute(statement, (arrived.user, arrived.job, arrived.way, arrived.token, arrived.id))


def drop(db: Connection, entry: Entry, why: str) -> None:
    """Its run goes on saying that it wasn't delivered."""
    statement = """INSERT INTO lost_reports SELECT run_id, way, repeat OR state = 'sending', ?
                   FROM outbox JOIN job_runs ON run_id = report_id WHERE id = ?"""
    problem = f"{entry.problem.rstrip('.')}; {why}" if entry.problem else why
    db.execute(statement, (problem, entry.id))
    remove(db, entry)


def hasten(db: Connection, user: str, job: str | None) -> None:
    """Ends the pauses that ZINO chose."""
    statement = "UPDATE outbox SET due = 0 WHERE user = ? AND job IS ? AND due AND NOT told_to_wait"
    db.execute(statement, (user, job))


def renew(db: Connection, entry: Entry) -> None:
    """As if it were new, but for who has it or may have it."""
    statement = """UPDATE outbox SET state = 'waiting', problem = NULL, due = 0, told_to_wait = 0,
                   refused = '', audited = '', expires = ? WHERE id = ? AND state != 'sending'"""
    db.execute(statement, (clock.latest() + TRYING_SECONDS, entry.id))


def welcome(db: Connection, user: str, token: str) -> None:
    """A chat account can be reached: it also gets what has waited for one to be paired."""
    statement = """UPDATE OR IGNORE outbox SET token = ?1, due = 0 WHERE user = ?2 AND way = 'chat'
                   AND (token = '' OR token = ?1 AND due)"""
    db.execute(statement, (token, user))


def redact(
    db: Connection, held: list[Entry], phrase: Phrase, *, dry_run: bool
) -> list[tuple[Entry, str]]:
    """Returns those that hold it, each with its words."""
    clean, found = phrase.erased, []
    for entry in held:
        what = content(db, entry)
        assert what
        before, report = to_json(what), what.report
        words = f"{report.subject}\n{report.text}"
        report.subject, report.text = clean(report.subject), clean(report.text)
        if run := what.run:
            run.text, run.denied = clean(run.text), list(map(clean, run.denied))
            run.summary = run.summary and clean(run.summary)
        if (after := to_json(what)) == before:
            continue
        found.append((entry, words))
        if not dry_run:
            statement = "UPDATE outbox SET subject = ?, content = ? WHERE id = ?"
            db.execute(statement, (clipped(report.subject, _LONGEST_SUBJECT), after, entry.id))
    return found


def _interrupt(db: Connection) -> None:
    statement = "UPDATE outbox SET state = 'waiting', repeat = 1, problem = ? WHERE state = ?"
    db.execute(statement, ("ZINO stopped while it was on its way", "sending"))


def close(db: Connection) -> None:
    """So that whoever waits for a run isn't told that its report has arrived."""
    _interrupt(db)
    statement = "UPDATE outbox SET problem = ? WHERE problem ISNULL"
    db.execute(statement, ("ZINO stopped before it had left",))


def recover(db: Connection) -> None:
    _interrupt(db)
    statement = """UPDATE outbox SET due = due * told_to_wait, expires = max(expires, ?)
                   WHERE state = 'waiting'"""
    db.execute(statement, (clock.latest() + _GRACE_SECONDS,))


def undelivered(db: Connection, run_id: str) -> list[str]:
    """A sentence for each way that a run's report has not got through."""
    query = """SELECT way, repeat OR state = 'sending', problem, state FROM outbox
               WHERE report_id = ?1 AND problem NOT NULL
               UNION ALL SELECT way, repeat, problem, 'lost' FROM lost_reports WHERE run_id = ?1"""
    return list(dict.fromkeys(described(*row) for row in db.execute(query, (run_id,))))
