"""Joins the scores by text and by vector, and those of neighbouring exchanges."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from zino_common import api

from .. import match_rows
from ..sql import Connection, dialect
from . import candidates
from .candidates import Candidate
from .query import Query

_NEIGHBOURS = ((-2, 0.1), (-1, 0.2), (1, 0.2), (2, 0.1))
"""A subject runs over several exchanges, though each names only a part of it."""
_CONVERSATION_SECONDS = 3600


@dataclass
class Nearby:
    similarity: dict[int, float] = field(default_factory=dict)
    """Of the nearest memories, best first."""
    relevant_from: float | None = None

    def has_relevant(self) -> bool:
        least = self.relevant_from
        return least is not None and any(each >= least for each in self.similarity.values())


def best(db: Connection, query: Query, nearby: Nearby) -> list[Candidate]:
    if not (scopes := candidates.scopes(db, query)):
        return []
    by_text = candidates.TextSearch(db, query, scopes)
    if query.only_relevant and not (by_text.may_be_relevant() or nearby.has_relevant()):
        return []
    found = by_text.candidates(list(nearby.similarity))
    if found and nearby.similarity:
        _fuse(found, nearby, {scope.id: scope.embedded for scope in scopes})
    add_neighbours(found, _NEIGHBOURS)
    kept = [each for each in found if each.relevant or not query.only_relevant]
    kept.sort(key=attrgetter("score", "id"), reverse=True)
    return kept[: query.limit]


def _fuse(found: list[Candidate], nearby: Nearby, embedded: dict[int, int]) -> None:
    """The sum of both scores, each in units of its own spread."""
    from statistics import pstdev  # Half a megabyte, for which only vectors have a use.

    floor = min(nearby.similarity.values())
    gains = [nearby.similarity.get(each.id, floor) - floor for each in found]
    text_spread, spread = pstdev(each.score for each in found) or 1, pstdev(gains) or 1
    for each, gain in zip(found, gains, strict=True):
        text = each.score / text_spread
        # A memory that still waits for its vector is no worse for that.
        each.score = text + (gain / spread if each.id <= embedded[each.scope] else text)
        if nearby.relevant_from and nearby.similarity.get(each.id, 0) >= nearby.relevant_from:
            each.relevant = True


def add_neighbours(found: list[Candidate], shares: Sequence[tuple[int, float]]) -> None:
    threads = defaultdict[tuple[int, int], list[Candidate]](list)
    for each in found:
        if each.thread is not None:
            threads[each.scope, each.thread].append(each)
    for exchanges in threads.values():
        own = {each.place: (each.time, each.score) for each in exchanges}
        for each in exchanges:
            for distance, share in shares:
                other = own.get(each.place + distance)
                if other and abs(other[0] - each.time) <= _CONVERSATION_SECONDS:
                    each.score += share * other[1]


def matches(db: Connection, chosen: list[Candidate]) -> list[api.Match]:
    """In the same order, without any that were deleted since."""
    if not chosen:
        return []
    source = f"{dialect(db).numbers} AS f CROSS JOIN memories AS m"
    query = f"""{match_rows.query(source)}
                WHERE m.id = f.value {dialect(db).as_listed}"""
    scores = {each.id: each.score for each in chosen}
    rows = db.execute(query, (json.dumps(list(scores)),))
    return [match_rows.of_row(row, scores[row[0]]) for row in rows]
