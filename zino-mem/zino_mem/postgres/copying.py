"""Copies a SQLite store into PostgreSQL, beside whatever is there, and reads the copy back.

Rows get new ids, so vectors, which an index keeps by id, are left to be made anew.
"""

import hashlib
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import psycopg

from zino_common import api
from zino_common.errors import ZinoError, brief

from ..search import SYSTEM, text_index
from .connection import Connection, dumped
from .server import Server

Row = dict[str, Any]

_NAMED_CLASHES = 10
_OWNED = 'WHERE "user" <> ?'


@dataclass(frozen=True)
class _Table:
    name: str
    key: str
    """The columns that name a row."""
    content: str
    """Those in which a row of that name must agree, to be the same."""
    of_users: str = _OWNED
    """Leaves out ZINO's own docs, which each host indexes by itself."""


TABLES = (
    _Table("channels", "user name", "project turns tokens"),
    _Table("documents", "user project name", "sha256"),
    _Table("rules", "user project version", "rules"),
    _Table("notes", "user project text", ""),
    _Table("memories", "user project name", "kind said answered"),
    _Table(
        "turns",
        "channel turn_id",
        "first_token end_token record",
        f"WHERE channel IN (SELECT id FROM channels {_OWNED})",
    ),
    _Table("bundles", "user sha256", ""),
    _Table("bundle_contents", "id", "", f"WHERE id IN (SELECT id FROM bundles {_OWNED})"),
)
_PARENTS = ("channels", "documents", "bundles")


def copy(source: sqlite3.Connection, url: str) -> list[api.MovedTable]:
    """All of it, or nothing."""
    server = Server(url)
    try:
        target = server.connect()
        with target.raw, target.raw.transaction():
            target.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            target.execute("SET LOCAL statement_timeout = 0")
            return _Copy(source, target).run()
    except psycopg.Error as error:
        raise server.failure(error) from None


class _Copy:
    def __init__(self, source: sqlite3.Connection, target: Connection) -> None:
        self._source = source
        self._target = target
        owned = " UNION ".join(f"SELECT user FROM {t.name}" for t in TABLES if "user" in t.key)
        self._owners = sorted({owner for (owner,) in source.execute(owned)} - {SYSTEM})
        self._ids: dict[str, dict[int, int]] = {name: {} for name in (*_PARENTS, "memories")}
        self._found: dict[str, set[int]] = {name: set() for name in _PARENTS}
        """The new ids of those that were there already."""
        self._ruled: dict[tuple[str, str], str] = {}
        self._clashes: dict[str, None] = {}

    def run(self) -> list[api.MovedTable]:
        for owner in self._owners:
            self._target.dialect.hold(self._target, owner)
        self._compare_rules()
        moved = [self._move(table) for table in TABLES]
        if self._clashes:
            raise _refusal(list(self._clashes))
        ids = self._ids
        _copy_text_index(self._source, self._target, ids["memories"], ids["channels"])
        return moved

    def _compare_rules(self) -> None:
        """Two histories of a project's rules can't be merged, so those in force must agree."""
        query = 'SELECT "user", project, rules FROM rules ORDER BY version'
        ours, self._ruled = (
            {(owner, project): rules for owner, project, rules in db.execute(query)}
            for db in (self._source, self._target)
        )
        for (owner, project), rules in ours.items():
            if self._ruled.get((owner, project), rules) != rules:
                self._clashes[f"{owner}'s rules in project {brief(project, 80)}"] = None

    def _move(self, table: _Table) -> api.MovedTable:
        rows = self._source.execute(f"SELECT * FROM {table.name} LIMIT 0")
        columns = [column[0] for column in rows.description]
        taken = {
            _key(table, row): (row.get("id", 0), _content(table, row))
            for row in self._read_back(table, columns)
        }
        counting = f"SELECT count(*) FROM {table.name} {table.of_users}"
        (count,) = self._source.execute(counting, (SYSTEM,)).fetchone()
        ids = self._new_ids(table, count) if "id" in columns and table.key != "id" else None
        written: set[bytes] = set()
        statement = f"COPY {table.name} ({', '.join(map(_quoted, columns))}) FROM STDIN"
        with self._target.raw.cursor().copy(statement) as sink:
            for row in self._ours(table, columns):
                if not self._translate(table, row):
                    continue
                if there := taken.get(_key(table, row)):
                    self._meet(table, row, *there)
                    continue
                if table.name == "turns" and row["channel"] in self._found["channels"]:
                    self._clash(table, row)
                if ids:
                    old, row["id"] = row["id"], next(ids)
                    self._ids.get(table.name, {})[old] = row["id"]
                if not self._clashes:
                    sink.write_row(dumped(list(row.values())))
                    written.add(_digest(row.values()))
        if not self._clashes:
            self._check(table, columns, written, len(taken))
        return api.MovedTable(table.name, len(written), count - len(written))

    def _ours(self, table: _Table, columns: list[str]) -> Iterator[Row]:
        query = f"SELECT * FROM {table.name} {table.of_users} ORDER BY rowid"
        for values in self._source.execute(query, (SYSTEM,)):
            yield dict(zip(columns, values, strict=True))

    def _read_back(self, table: _Table, columns: list[str]) -> Iterator[Row]:
        """The owners' rows, which no other host changes while they are held."""
        shown = ("sha256(packed)" if name == "packed" else _quoted(name) for name in columns)
        theirs = table.of_users.replace("<> ?", "= ANY (?)")
        query = f"SELECT {', '.join(shown)} FROM {table.name} {theirs}"
        for values in self._target.stream(query, (self._owners,)):
            yield dict(zip(columns, values, strict=True))

    def _new_ids(self, table: _Table, count: int) -> Iterator[int]:
        query = f"""SELECT nextval(pg_get_serial_sequence('{table.name}', 'id'))
                    FROM generate_series(1, {count}) ORDER BY 1"""
        return (number for (number,) in self._target.execute(query).fetchall())

    def _translate(self, table: _Table, row: Row) -> bool:
        """Put the new ids in, also where a name holds one. False if its whole is there already."""
        if table.name == "rules":
            return (row["user"], row["project"]) not in self._ruled
        if table.name == "bundle_contents":
            row["id"] = self._ids["bundles"][row["id"]]
        if (old := row.get("channel")) is not None:
            row["channel"] = self._ids["channels"][old]
            if row.get("name", "").endswith(f"@{old}"):
                row["name"] = f"{row['name'].rpartition('@')[0]}@{row['channel']}"
        if row.get("kind") == "knowledge" and (named := re.match(r"doc-(\d+)-", row["name"])):
            document = self._ids["documents"][int(named[1])]
            row["name"] = f"doc-{document}-{row['name'][named.end() :]}"
            return document not in self._found["documents"]
        return True

    def _meet(self, table: _Table, row: Row, number: int, content: bytes) -> None:
        if table.name in _PARENTS:
            self._ids[table.name][row["id"]] = number
            self._found[table.name].add(number)
        if content != _content(table, row):
            self._clash(table, row)

    def _clash(self, table: _Table, row: Row) -> None:
        if table.name == "turns":
            old = next(old for old, new in self._ids["channels"].items() if new == row["channel"])
            query = "SELECT user, name FROM channels WHERE id = ?"
            owner, name = self._source.execute(query, (old,)).fetchone()
            return self._clash(TABLES[0], {"user": owner, "name": name})
        kind = {"channels": "channel", "documents": "document", "memories": "memory"}[table.name]
        where = "" if kind == "channel" else f" in project {brief(row['project'], 80)}"
        self._clashes[f"{row['user']}'s {kind} {brief(row['name'], 200)}{where}"] = None
        return None

    def _check(self, table: _Table, columns: list[str], written: set[bytes], before: int) -> None:
        count = intact = 0
        for row in self._read_back(table, columns):
            count += 1
            intact += _digest(row.values(), hashed=True) in written
        if (intact, count) != (len(written), before + len(written)):
            problem = f"{intact} of {len(written)} rows of {table.name} read back as written"
            total = f"it has {count} where {before + len(written)} are due"
            raise ZinoError("storage", f"{problem}, and {total}; nothing was moved")


def _refusal(clashes: list[str]) -> ZinoError:
    named = ", ".join(clashes[:_NAMED_CLASHES])
    if more := clashes[_NAMED_CLASHES:]:
        named += f" and {len(more)} more"
    advice = "rename, remove or match each on either side, then run this again"
    return ZinoError("exists", f"nothing was moved, as PostgreSQL has another {named}; {advice}")


def _key(table: _Table, row: Row) -> bytes:
    return _digest(row[column] for column in table.key.split())


def _content(table: _Table, row: Row) -> bytes:
    if row.get("kind") in ("fact", "solution"):  # Named by the hash of its words.
        return b""
    return _digest(row[column] for column in table.content.split())


def _digest(values: Iterable[Any], *, hashed: bool = False) -> bytes:
    """A bundle is too large to fetch, so the server has `hashed` it."""
    plain = [
        hashlib.sha256(value).digest() if isinstance(value, bytes) and not hashed else value
        for value in values
    ]
    return hashlib.sha256(repr(plain).encode()).digest()[:16]


def _quoted(column: str) -> str:
    return f'"{column}"'


def _copy_text_index(
    source: sqlite3.Connection,
    target: Connection,
    memories: dict[int, int],
    channels: dict[int, int],
) -> None:
    """In bulk, which is many times faster than making it anew. The maps go from old ids to new."""
    of_scope = "SELECT * FROM memory_terms WHERE scope = ? ORDER BY id"
    for old, owner, project in source.execute("SELECT id, user, project FROM scopes").fetchall():
        if not any(row[0] in memories for row in source.execute(of_scope, (old,))):
            continue
        scope = text_index.count_in(target, owner, project, 0, 0)
        query = "SELECT thread, max(place) FROM memory_terms WHERE scope = ? GROUP BY thread"
        ends = dict(target.execute(query, (scope,)).fetchall())
        prefix, ids, total, counts = len(text_index.key(old, "")), [], 0, Counter[str]()
        with target.raw.cursor().copy("COPY memory_terms FROM STDIN") as sink:
            for row, _, thread, place, length, terms, version in source.execute(of_scope, (old,)):
                if row not in memories:
                    continue
                keys = [text_index.key(scope, term[prefix:]) for term in terms.split()]
                if thread is not None:
                    thread = thread and channels[thread]
                    place += ends.get(thread, 0)
                ids.append(memories[row])
                values = ids[-1], scope, thread, place, length, " ".join(keys), version
                sink.write_row(dumped(values))
                counts.update(set(keys))
                total += length
        target.execute("DELETE FROM unindexed WHERE id = ANY (?::bigint[])", (ids,))
        text_index.count_in(target, owner, project, len(ids), total)
        statement = """INSERT INTO term_counts SELECT * FROM unnest(?::text[], ?::bigint[])
            ON CONFLICT (term) DO UPDATE SET memories = term_counts.memories + excluded.memories"""
        target.execute(statement, (list(counts), list(counts.values())))
