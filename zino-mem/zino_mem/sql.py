"""What zino-mem asks of a database, and the little that each kind spells in its own way.

All other SQL is what SQLite and PostgreSQL both take, with `?` for each value. "user" needs its
quotes: without them, PostgreSQL reads it as the name of the account that is connected.
"""

import contextlib
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

SHOWN = "end_token - first_token > 1"
"""Holds for the turns that a model may see. A bare one takes a single token, for its place."""


class Result(Protocol):
    @property
    def rowcount(self) -> int: ...

    def __iter__(self) -> Iterator[Any]: ...

    def fetchone(self) -> Any: ...

    def fetchall(self) -> list[Any]: ...


class Rows(Protocol):
    def __iter__(self) -> Iterator[Any]: ...

    def close(self) -> None: ...


class Connection(Protocol):
    def execute(self, statement: str, values: Sequence[Any] = ..., /) -> Result: ...

    def executemany(self, statement: str, rows: Iterable[Sequence[Any]], /) -> object: ...


class Dialect:
    """SQLite's, which is also that of a third party's store."""

    shared = False
    """Whether other hosts use the database too."""
    name_bytes = "length(CAST(name AS BLOB))"
    numbers = "json_each(?)"
    """A table with the column `value`, from a JSON list of whole numbers."""
    as_listed = ""
    """Keeps a join with that table, named f, in the list's order. SQLite does so unasked."""
    by_scope = "INDEXED BY terms_by_scope"

    def hold(self, db: Connection, owner: str, *, reading: bool = False) -> None:
        """Until the transaction ends, no other changes this owner's rows. SQLite has no other."""

    def stream(self, db: Connection, query: str, values: Sequence[Any]) -> Rows:
        """For a result that may be too large to hold, or is not read to its end."""
        rows: Any = db.execute(query, values)
        return rows  # type: ignore[no-any-return]

    def index_terms(self, db: Connection, entries: list[tuple[int, str]]) -> None:
        """Of new rows of memory_terms."""
        # Together and not by a trigger, after each of which FTS5 would write a segment.
        db.executemany("INSERT INTO memory_text (rowid, terms) VALUES (?, ?)", entries)

    def reindex_terms(self, db: Connection, changes: list[tuple[int, str, str]]) -> None:
        """Of changed rows of memory_terms: each one's id, old terms and new terms."""
        statement = "INSERT INTO memory_text (memory_text, rowid, terms) VALUES ('delete', ?, ?)"
        db.executemany(statement, [(row, old) for row, old, _ in changes])
        self.index_terms(db, [(row, new) for row, _, new in changes])

    def holders(self, db: Connection, terms: list[str]) -> list[int]:
        """The memories that hold any of these terms."""
        query = "SELECT json_group_array(rowid) FROM memory_text(?)"
        return list(json.loads(db.execute(query, (_any_of(terms),)).fetchone()[0]))

    def holding(self, groups: list[list[str]]) -> tuple[str, list[object]]:
        """A table of the memories that hold a term of each group, whose `rowid` is their id."""
        return "memory_text(?)", [" AND ".join(map(_any_of, groups))]

    def purge_terms(self, db: Connection) -> None:
        """FTS5 keeps a deleted row's terms until its segments are merged."""
        db.execute("INSERT INTO memory_text (memory_text) VALUES ('optimize')")


_SQLITE = Dialect()


def dialect(of: object) -> Dialect:
    """Of a connection or a store."""
    return getattr(of, "dialect", _SQLITE)


def streamed(db: Connection, query: str, values: Sequence[Any]) -> Iterator[Any]:
    with contextlib.closing(dialect(db).stream(db, query, values)) as rows:
        yield from rows


def _any_of(terms: list[str]) -> str:
    return "(" + " OR ".join(f'"{term}"' for term in terms) + ")"
