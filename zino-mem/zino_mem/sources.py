"""What ties a fact to the turn that it was drawn from, and an answer to what it was given."""

import contextlib
import json
import re
from pathlib import PurePosixPath

from zino_common import api
from zino_common.forgetting.phrase import sentences
from zino_common.forgetting.turns import texts_of
from zino_common.prompt.masks import FORGOTTEN
from zino_common.prompt.record import Turn

from . import history, memories
from .search import words
from .search.word import Role
from .sql import Connection, dialect

_STEM = 5
"""Characters. A fact's words need only be recognised, and are in the language of its turn."""
_SPEAKERS = {"user", "assis"}
_MAX_ANSWERS = 100


def turns_in(db: Connection, span: memories.Span) -> list[Turn]:
    query = """SELECT record FROM turns WHERE channel = ? AND end_token > ? AND first_token < ?
               ORDER BY end_token"""
    return [history.turn_in(record) for (record,) in db.execute(query, span).fetchall()]


def closest(fact: str, turns: list[Turn]) -> Turn | None:
    """The first release noted only the batch of turns that a fact came from."""
    said = _stems(fact)
    return max(turns, key=lambda turn: len(said & _stems(*texts_of(turn))), default=None)


def may_reveal(fact: str, redacted: list[Turn]) -> bool:
    """Whether it may say in other words what was erased from the turns that it came from.

    It can't if it says only what they still do, or if it is about other sentences of theirs.
    """
    said, erased, others = _stems(fact), list[set[str]](), set[str]()
    for sentence in (s for turn in redacted for text in texts_of(turn) for s in sentences(text)):
        if FORGOTTEN in sentence:
            erased.append(_stems(sentence.replace(FORGOTTEN, " ")))
        else:
            others |= _stems(sentence)
    if said <= others.union(*erased):
        return False
    # A sentence such as "It is [forgotten]" may belong to any subject.
    return said.isdisjoint(others) or any(not each or each & said for each in erased)


def answers_from(
    db: Connection, owner: str, project: str, documents: dict[int, str]
) -> list[api.Match]:
    """The exchanges that were given a passage of these documents, by id, or that name one."""
    names = "|".join(re.escape(PurePosixPath(name).name) for name in documents.values())
    cited = re.compile(rf"(?<![\w.-])(?:{names})(?![\w-])")
    passages = tuple(f"doc-{number}-" for number in documents)
    query = """SELECT m.name, m.time, m.answered, t.record FROM memories AS m
               JOIN turns AS t ON t.channel = m.channel AND t.end_token = m.end_token
               WHERE m."user" = ? AND m.project = ? AND m.kind = 'exchange' ORDER BY m.id DESC"""
    found: dict[str, float] = {}
    with contextlib.closing(dialect(db).stream(db, query, (owner, project))) as rows:
        for name, time, answered, record in rows:
            given = json.loads(record).get("memories", {}) if '"doc-' in record else {}
            if any(each.startswith(passages) for each in given) or cited.search(answered):
                found[name] = time
            if len(found) == _MAX_ANSWERS:
                break
    return memories.given(db, owner, project, found)


def _stems(*texts: str) -> set[str]:
    said = (w.terms[0] for text in texts for w in words.of_query(text) if w.role != Role.STOP)
    return {word[:_STEM] if word.isalpha() else word for word in said} - _SPEAKERS
