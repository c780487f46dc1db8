"""Gathers the memories that may answer a query, and scores their text with BM25.

The text index supplies the lists of rows. A database's own ranking would score every match, by
statistics drawn from every user's rows.
"""

import json
import math
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from ..sql import Connection, dialect
from . import dates, words
from .query import SYSTEM, Query
from .text_index import key
from .word import Role

POOL, UNASKED_POOL = 200, 50
"""How many are scored in full. Each turn searches unasked, and gains nothing from more."""
_K1, _B = 1.2, 0.75
_OTHER_FORM = 0.8
"""What a word is worth if only a stem of a guessed language matches it."""
_QUERY_CHARACTERS = 8000
_WORDS_TRIED, _WORDS_USED = 256, 32
_READ = 20_000
"""How many entries one search may read."""
_COLUMNS = "t.id, t.scope, t.thread, t.place, m.time, t.length, t.terms"

_Terms = tuple[str, ...]
"""Those of one word."""


class Scope(NamedTuple):
    id: int
    memories: int
    length: int
    embedded: int


@dataclass(slots=True)
class Candidate:
    id: int
    scope: int
    thread: int | None
    place: int
    time: float
    score: float
    relevant: bool


def scopes(db: Connection, query: Query) -> list[Scope]:
    statement = """SELECT id, memories, length, embedded FROM scopes
                   WHERE ("user" = ? AND project = ? OR "user" = ? AND project = ?)
                   AND memories > 0"""
    own = (query.owner, query.project)
    other = (SYSTEM, SYSTEM) if query.with_system else own
    return [Scope(*row) for row in db.execute(statement, (*own, *other))]


def abridged(text: str) -> str:
    """Around a long paste, the question stands first or last."""
    half = _QUERY_CHARACTERS // 2
    return text if len(text) <= 2 * half else f"{text[:half]}\n{text[-half:]}"


def has_subject(text: str) -> bool:
    return any(word.role is Role.TELLING for word in words.of_query(text))


class TextSearch:
    def __init__(self, db: Connection, query: Query, within: list[Scope]) -> None:
        self._db, self._query, self._scopes = db, query, within
        self._size = sum(scope.memories for scope in within)
        self._mean_length = max(sum(scope.length for scope in within) / self._size, 1)
        self._pool = max(UNASKED_POOL if query.only_relevant else POOL, query.limit)
        text = abridged(query.text)
        said = words.of_query(text)
        meant = [word for word in said if word.role is not Role.STOP] or said
        if len(meant) > _WORDS_TRIED:
            meant = meant[: _WORDS_TRIED // 2] + meant[-_WORDS_TRIED // 2 :]
        days = [(day,) for day in dates.named(text, datetime.now(UTC).date())]
        self._indexed: set[str] = set()
        """Those keys of the query's terms that any memory holds."""
        counts = self._count([*(word.terms for word in meant), *days])
        rarest = sorted(filter(counts.get, counts), key=counts.__getitem__)[:_WORDS_USED]
        self._counts = {word: counts[word] for word in rarest}
        self._weights = {
            word: math.log(1 + (self._size - count + 0.5) / (count + 0.5))
            for word, count in self._counts.items()
        }
        # What is in most memories picks out none, though a handful can't show that.
        telling = {word.terms for word in meant if word.role is Role.TELLING}
        self._subject = {word for word in telling if counts[word] <= max(self._size / 2, 10)}
        self._least_shared = max(math.sqrt(len(self._subject) / 2), 1)
        """To be relevant: one word of two, two of up to eight, three of up to eighteen, etc."""

    def may_be_relevant(self) -> bool:
        """Whether a memory that held every known word of the query would be relevant."""
        return len(self._subject.intersection(self._counts)) >= self._least_shared

    def candidates(self, also: list[int]) -> list[Candidate]:
        """The best by text, and those of `also` that the query admits."""
        rough: defaultdict[int, float] = defaultdict(float)
        common, allowance = [], _READ
        most = max(self._size / 2, 2 * max(POOL, self._pool))
        for word, count in self._counts.items():
            if count > most or (allowance := allowance - count) <= 0:
                common.append(word)
                continue
            weight = self._weights[word]
            for row in dialect(self._db).holders(self._db, self._keys(word)):
                rough[row] += weight
        newest_first = sorted(rough, reverse=True)
        rows = self._admitted(sorted(newest_first, key=rough.__getitem__, reverse=True))
        if common and not (self._query.only_relevant and self._subject.isdisjoint(common)):
            rows += self._newest([self._keys(word) for word in common])
            if len(rows) < self._pool:
                rows += self._newest([[each for word in common for each in self._keys(word)]])
        rows += self._admitted(also)
        return self._scored(list({row[0]: row for row in rows}.values()))

    def _keys(self, word: _Terms) -> list[str]:
        keys = (key(scope.id, term) for scope in self._scopes for term in word)
        return [each for each in keys if each in self._indexed]

    def _count(self, wanted: list[_Terms]) -> dict[_Terms, int]:
        """How many memories hold each word: at least as many as hold its commonest term."""
        counts = {term: 0 for word in wanted for term in word}
        if by_key := {key(scope.id, term): term for term in counts for scope in self._scopes}:
            marks = ", ".join("?" * len(by_key))
            query = f"SELECT term, memories FROM term_counts WHERE term IN ({marks})"
            for each, count in self._db.execute(query, list(by_key)):
                counts[by_key[each]] += count
                self._indexed.add(each)
        return {word: max(map(counts.__getitem__, word)) for word in wanted}

    def _admitted(self, ids: list[int]) -> list[Any]:
        numbers, order = dialect(self._db).numbers, dialect(self._db).as_listed
        return self._rows(numbers, [json.dumps(ids)], "f.value", order) if ids else []

    def _newest(self, groups: list[list[str]]) -> list[Any]:
        source, arguments = dialect(self._db).holding(groups)
        return self._rows(source, arguments, "f.rowid", "ORDER BY f.rowid DESC")

    def _rows(self, source: str, arguments: list[object], column: str, order: str) -> list[Any]:
        condition, values = self._query.condition()
        # Checked here too, so that no fault of a vector index can show another's memory.
        own = ", ".join(str(scope.id) for scope in self._scopes)
        statement = f"""SELECT {_COLUMNS}
            FROM {source} AS f CROSS JOIN memory_terms AS t CROSS JOIN memories AS m
            WHERE t.id = {column} AND m.id = t.id AND +t.scope IN ({own}) AND {condition}
            {order} LIMIT ?"""
        return self._db.execute(statement, (*arguments, *values, self._pool)).fetchall()

    def _scored(self, rows: list[Any]) -> list[Candidate]:
        """Each turn scores hundreds, so nothing is worked out for one that holds for all."""
        wanted = {scope.id: self._wanted(scope.id) for scope in self._scopes}
        found = []
        for row, scope, thread, place, time, length, terms in rows:
            damping = _K1 * (1 - _B + _B * length / self._mean_length)
            held, score, shared, matched = terms.split(), 0.0, 0, None
            for term, word, weight, is_subject in wanted[scope]:
                if word is not matched and (times := held.count(term)):
                    score += weight * times * (_K1 + 1) / (times + damping)
                    shared += is_subject
                    matched = word
            relevant = shared >= self._least_shared
            found.append(Candidate(row, scope, thread, place, time, score, relevant))
        return found

    def _wanted(self, scope: int) -> list[tuple[str, _Terms, float, bool]]:
        """Each word's terms in turn, of which the first that a memory holds counts."""
        return [
            (key(scope, term), word, weight * (_OTHER_FORM if n else 1), word in self._subject)
            for word, weight in self._weights.items()
            for n, term in enumerate(word)
            if key(scope, term) in self._indexed
        ]
