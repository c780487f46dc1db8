"""Behaviour rules. Every change makes a new version, so that it can be reviewed and reverted."""

import json
import logging
import re
import time
from collections.abc import Callable

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.storage.database import to_json
from zino_common.wire.operation import Ticket
from zino_common.wire.peer import Request

from .sql import Connection
from .store import Store

log = logging.getLogger(__name__)

MAX_RULES = 50
KEPT_VERSIONS = 100


def versions(db: Connection, ticket: Ticket, limit: int = KEPT_VERSIONS) -> list[api.RuleSet]:
    query = """SELECT version, time, change, rules FROM rules WHERE "user" = ? AND project = ?
               ORDER BY version DESC LIMIT ?"""
    rows = db.execute(query, (ticket.owner, ticket.project, limit))
    return [
        api.RuleSet(number, made, change, json.loads(rules)) for number, made, change, rules in rows
    ]


def in_force(db: Connection, ticket: Ticket) -> api.RuleSet:
    return next(iter(versions(db, ticket, 1)), api.RuleSet(0, 0, "", []))


def listed(db: Connection, ticket: Ticket, _: api.InProject) -> api.RuleSets:
    return api.RuleSets(versions(db, ticket))


async def add(
    store: Store, request: Request, wanted: api.NoteText, by: str = "the user"
) -> api.RuleSet:
    ticket, rule = request.ticket, " ".join(wanted.text.split())
    before = await store.run(ticket.owner, lambda db: in_force(db, ticket))
    if _gist(rule) in map(_gist, before.rules):
        return before
    replaced = await _replaced_by(store, request, rule, before.rules)

    def merged(rules: list[str]) -> list[str]:
        return [*(old for old in rules if old not in (*replaced, rule)), rule]

    return await store.run(ticket.owner, lambda db: _change(db, ticket, f"added by {by}", merged))


async def _replaced_by(store: Store, request: Request, rule: str, rules: list[str]) -> list[str]:
    """Those that it repeats or contradicts. If no model can tell, the prompt lets the later win."""
    if not rules:
        return []
    numbered = "\n".join(f"{number}. {old}" for number, old in enumerate(rules, 1))
    instruction = store.wording.of(request.ticket.agent)("merge-rules")
    task = ops.Complete(instruction, f"Old rules:\n{numbered}\n\nNew rule: {rule}", 100)
    try:
        said = await request.call(ops.COMPLETE, task)
    except ZinoError as error:
        log.warning("adding a rule without checking it against the others: %s", error.code)
        return []
    # Only a bare list counts: a model that chats names rules that it means to keep too.
    numbers = re.findall(r"\d+", said) if re.fullmatch(r"[\d\s,.]+", said) else []
    return [old for number, old in enumerate(rules, 1) if str(number) in numbers]


def remove(db: Connection, ticket: Ticket, wanted: api.NoteText) -> api.RuleSet:
    def without(rules: list[str]) -> list[str]:
        kept = [r for n, r in enumerate(rules, 1) if _gist(wanted.text) not in (str(n), _gist(r))]
        if kept == rules:
            raise ZinoError("not_found", f"project {ticket.project!r} has no such rule")
        return kept

    return _change(db, ticket, "removed one", without)


def revert(db: Connection, ticket: Ticket, wanted: api.Revert) -> api.RuleSet:
    known = {0: list[str]()} | {version.version: version.rules for version in versions(db, ticket)}
    number = max(known) - 1 if wanted.version is None else wanted.version
    if number not in known:
        raise ZinoError(
            "not_found", f"the rules of project {ticket.project!r} have no such version"
        )
    return _change(db, ticket, f"reverted to version {number}", lambda _: known[number])


def _change(
    db: Connection, ticket: Ticket, change: str, edit: Callable[[list[str]], list[str]]
) -> api.RuleSet:
    before, key = in_force(db, ticket), (ticket.owner, ticket.project)
    after = api.RuleSet(before.version + 1, time.time(), change, edit(before.rules))
    if len(after.rules) > MAX_RULES:
        raise ZinoError("too_large", f"a project holds at most {MAX_RULES} rules; remove one first")
    row = (*key, after.version, after.time, change, to_json(after.rules))
    db.execute("INSERT INTO rules VALUES (?, ?, ?, ?, ?, ?)", row)
    statement = 'DELETE FROM rules WHERE "user" = ? AND project = ? AND version <= ?'
    db.execute(statement, (*key, after.version - KEPT_VERSIONS))
    return after


def _gist(rule: str) -> str:
    return " ".join(re.findall(r"\w+", rule.casefold()))
