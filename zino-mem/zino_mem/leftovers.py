"""Finds where a text stays when it is forgotten in a project, to tell the user."""

from zino_common.forgetting.phrase import Phrase
from zino_common.forgetting.turns import texts_of
from zino_common.wire.operation import Ticket

from . import history
from .search import Query, ranking, text_index, words
from .search.query import SYSTEM
from .search.word import Role
from .sql import Connection, streamed

_SEARCHED, _NAMED = 200, 3


def beyond_reach(db: Connection, ticket: Ticket, phrase: Phrase) -> list[str]:
    left = []
    if similar := _similar(db, ticket, phrase):
        some = ", ".join(similar[:_NAMED]) + " and others" * (len(similar) > _NAMED)
        left.append(f"other forms of its words, which `zino-cli memory search` shows, in {some}")
    if phrase.renamed(ticket.project) != ticket.project:
        left.append("the project's name, which `zino-cli projects rename` changes")
    for name in _other_projects(db, ticket, phrase):
        left.append(f"the project {name}, where it must be forgotten too")
    query = """SELECT said, answered FROM memories
               WHERE "user" = ? AND substr(source, 1, 9) != 'ZINO docs'"""
    if any(phrase.is_in(*texts) for texts in streamed(db, query, (SYSTEM,))):
        left.append("the documents that the administrator shares with everyone")
    return left


def _similar(db: Connection, ticket: Ticket, phrase: Phrase) -> list[str]:
    """The memories that have all its words but for endings or accents. No embedder is asked."""
    query = Query(ticket.owner, ticket.project, phrase.text, _SEARCHED)
    while text_index.lacks(db, query) and text_index.advance(db, ticket.owner):
        pass
    wanted = [set(word.terms) for word in words.of_query(phrase.text) if word.role != Role.STOP]
    found = []
    for memory in ranking.matches(db, ranking.best(db, query, ranking.Nearby())) if wanted else []:
        _, terms = words.of_memory(f"{memory.user}\n{memory.assistant}")
        if not phrase.is_in(memory.user, memory.assistant) and all(
            w.intersection(terms) for w in wanted
        ):
            found.append(phrase.renamed(memory.id))
    return found


def _other_projects(db: Connection, ticket: Ticket, phrase: Phrase) -> list[str]:
    others, key = '"user" = ? AND project != ?', (ticket.owner, ticket.project)
    query = f"""SELECT project, said, answered FROM memories WHERE {others}
                UNION ALL SELECT project, text, '' FROM notes WHERE {others}
                UNION ALL SELECT project, rules, '' FROM rules WHERE {others}"""
    found = {project for project, *texts in streamed(db, query, key * 3) if phrase.is_in(*texts)}
    query = f"SELECT project, record FROM channels AS c JOIN turns ON channel = c.id WHERE {others}"
    for project, record in streamed(db, query, key):
        if project not in found and phrase.may_be_in(record):
            found |= {project} if phrase.is_in(*texts_of(history.turn_in(record))) else set()
    return sorted(found)
