"""A connection to PostgreSQL that takes zino-mem's portable SQL."""

import itertools
from collections.abc import Generator, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import psycopg

from .. import sql

_OWNERS = 0x5A494E4F
"""Sets our advisory locks apart from any others in the database."""
_STREAMED_ROWS = 128


class Dialect(sql.Dialect):
    shared = True
    name_bytes = "octet_length(name)"
    numbers = """(SELECT * FROM unnest(translate(?, '[]', '{}')::bigint[])
                  WITH ORDINALITY AS listed (value, position))"""
    as_listed = "ORDER BY f.position"
    by_scope = ""

    def hold(self, db: sql.Connection, owner: str, *, reading: bool = False) -> None:
        lock = "pg_advisory_xact_lock" + "_shared" * reading
        db.execute(f"SELECT {lock}({_OWNERS}, hashtext(?))", (owner,))

    def stream(self, db: sql.Connection, query: str, values: Sequence[Any]) -> sql.Rows:
        assert isinstance(db, Connection)
        return db.stream(query, values)

    def index_terms(self, db: sql.Connection, entries: list[tuple[int, str]]) -> None:
        """A trigger has."""

    def reindex_terms(self, db: sql.Connection, changes: list[tuple[int, str, str]]) -> None:
        """A trigger has."""

    def holders(self, db: sql.Connection, terms: list[str]) -> list[int]:
        query = "SELECT array_agg(id) FROM postings WHERE term = ANY (?)"
        return db.execute(query, (terms,)).fetchone()[0] or []

    def holding(self, groups: list[list[str]]) -> tuple[str, list[object]]:
        first = "SELECT DISTINCT id AS rowid FROM postings AS p WHERE term = ANY (?)"
        other = " AND EXISTS (SELECT FROM postings WHERE id = p.id AND term = ANY (?))"
        return f"({first}{other * (len(groups) - 1)})", list(groups)

    def purge_terms(self, db: sql.Connection) -> None:
        """They went with their rows."""


class Result:
    def __init__(self, cursor: psycopg.Cursor[Any]) -> None:
        self.rowcount = cursor.rowcount
        self._rows = map(loaded, cursor.fetchall() if cursor.description else [])

    def __iter__(self) -> Iterator[Any]:
        return self._rows

    def fetchone(self) -> Any:
        return next(self._rows, None)

    def fetchall(self) -> list[Any]:
        return list(self._rows)


class Connection:
    dialect = Dialect()

    def __init__(self, raw: psycopg.Connection[Any]) -> None:
        self.raw = raw
        self._cursors = itertools.count()

    def execute(self, statement: str, values: Sequence[Any] = (), /) -> Result:
        return Result(self.raw.execute(_with_placeholders(statement), dumped(values)))

    def executemany(self, statement: str, rows: Iterable[Sequence[Any]], /) -> None:
        self.raw.cursor().executemany(_with_placeholders(statement), map(dumped, rows))

    def stream(self, query: str, values: Sequence[Any]) -> Generator[Any, None, None]:
        """The cursor ends with the transaction."""
        name = f"stream_{next(self._cursors)}"
        declaration = _with_placeholders(f"DECLARE {name} NO SCROLL CURSOR FOR {query}")
        self.raw.execute(declaration, dumped(values), prepare=False)
        while True:
            rows = self.raw.execute(f"FETCH {_STREAMED_ROWS} {name}", prepare=False).fetchall()
            yield from map(loaded, rows)
            if len(rows) < _STREAMED_ROWS:
                return


def dumped(values: Sequence[Any]) -> list[Any]:
    """PostgreSQL's text holds no NUL, so that is stored as 01 01, and 01 as 01 02."""
    return [
        value.replace("\1", "\1\2").replace("\0", "\1\1")
        if isinstance(value, str)
        else int(value)
        if isinstance(value, bool)
        else value
        for value in values
    ]


def loaded(row: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(
        value.replace("\1\1", "\0").replace("\1\2", "\1") if isinstance(value, str) else value
        for value in row
    )


@lru_cache(maxsize=512)
def _with_placeholders(statement: str) -> str:
    return statement.replace("%", "%%").replace("?", "%s")
