"""Behaviour rules. Every change makes a new version, so that it can be reviewed and reverted."""

import json
import logging
import re
import time

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.storage.database import to_json
from zino_common.wire.operation import Ticket
from zino_common.wire.peer import Request

from .notes import one_line
from .sql import Connection
from .store import Store

log = logging.getLogger(__name__)

MAX_RULES = 50
KEPT_VERSIONS = 100

Rules = dict[str, str]
"""By id, in order."""


def versions(db: Connection, ticket: Ticket, limit: int = KEPT_VERSIONS) -> list[api.RuleSet]:
    query = """SELECT version, time, change, rules, ids FROM rules WHERE "user" = ? AND project = ?
               ORDER BY version DESC LIMIT ?"""
    found = []
    for number, made, change, rules, ids in db.execute(
        query, (ticket.owner, ticket.project, limit)
    ):
        texts = json.loads(rules)
        numbers = json.loads(ids) if ids else range(1, len(texts) + 1)
        found.append(api.RuleSet(number, made, change, texts, [f"r{each}" for each in numbers]))
    return found


def by_id(version: api.RuleSet) -> Rules:
    return dict(zip(version.ids, version.rules, strict=True))


def stored(rules: Rules) -> tuple[str, str]:
    """The columns `rules` and `ids`."""
    return to_json(list(rules.values())), to_json([int(name[1:]) for name in rules])


def in_force(db: Connection, ticket: Ticket) -> api.RuleSet:
    return next(iter(versions(db, ticket, 1)), api.RuleSet(0, 0, "", [], []))


def listed(db: Connection, ticket: Ticket, _: api.InProject) -> api.RuleSets:
    return api.RuleSets(versions(db, ticket))


async def add(
    store: Store, request: Request, wanted: api.NoteText, by: str = "the user"
) -> api.AddedRule:
    ticket, rule = request.ticket, one_line(wanted.text)

    def work(db: Connection) -> api.AddedRule:
        now = in_force(db, ticket)
        rules = by_id(now)
        if (same := _saying(rules, rule)) or any(each.is_in(rule) for each in forgotten):
            return api.AddedRule(**vars(now), same_as=same)
        gone = {name: rules.pop(name) for name in now.ids if rules[name] in replaced}
        change = f"added by {by}" + f", in place of {', '.join(gone)}" * bool(gone)
        # No earlier rule can have the number of this version.
        after = _keep(db, ticket, now, change, rules | {f"r{now.version + 1}": rule})
        return api.AddedRule(**vars(after), replaced=list(gone.values()))

    with store.forgotten_meanwhile(ticket) as forgotten:
        before = await store.run(ticket.owner, lambda db: in_force(db, ticket))
        others = [] if _saying(by_id(before), rule) else before.rules
        replaced = await _replaced_by(store, request, rule, others)
        return await store.run(ticket.owner, work)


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


def edit(db: Connection, ticket: Ticket, wanted: api.EditRule) -> api.RuleSet:
    before, name, text = in_force(db, ticket), wanted.rule_id, one_line(wanted.text)
    if name not in (rules := by_id(before)):
        raise _no_such_rule(ticket)
    if rules[name] == text:
        return before
    if same := next((other for other, rule in rules.items() if rule == text), None):
        raise ZinoError("exists", f"rule {same} says that already; remove one of the two")
    return _keep(db, ticket, before, f"edited {name}", rules | {name: text})


def remove(db: Connection, ticket: Ticket, wanted: api.RemoveRule) -> api.RuleSet:
    if (wanted.text is None) == (wanted.rule_id is None):
        raise ZinoError("bad_request", "give either `rule_id` or `text`")
    rules = by_id(before := in_force(db, ticket))
    if (name := wanted.rule_id or _meant(rules, one_line(wanted.text or ""))) not in rules:
        raise _no_such_rule(ticket)
    del rules[name]
    return _keep(db, ticket, before, f"removed {name}", rules)


def _meant(rules: Rules, text: str) -> str:
    """The rule with that text, else that number, else the only one with those words, or that id."""
    exact = [name for name, rule in rules.items() if rule == text]
    numbered = [
        name for number, name in enumerate(rules, 1) if text.removesuffix(".") == str(number)
    ]
    alike = [name for name, rule in rules.items() if _words(rule) == _words(text)]
    return next(
        iter(exact + numbered), _saying(rules, text) or (alike[0] if len(alike) == 1 else text)
    )


def revert(db: Connection, ticket: Ticket, wanted: api.Revert) -> api.RuleSet:
    known = {0: Rules()} | {version.version: by_id(version) for version in versions(db, ticket)}
    number = max(known) - 1 if wanted.version is None else wanted.version
    if number not in known:
        raise ZinoError(
            "not_found", f"the rules of project {ticket.project!r} have no such version"
        )
    return _keep(db, ticket, in_force(db, ticket), f"reverted to version {number}", known[number])


def _keep(
    db: Connection, ticket: Ticket, before: api.RuleSet, change: str, rules: Rules
) -> api.RuleSet:
    if len(rules) > MAX_RULES:
        raise ZinoError("too_large", f"a project holds at most {MAX_RULES} rules; remove one first")
    after = api.RuleSet(before.version + 1, time.time(), change, [*rules.values()], [*rules])
    key = (ticket.owner, ticket.project)
    row = (*key, after.version, after.time, change, *stored(rules))
    db.execute("INSERT INTO rules VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    statement = 'DELETE FROM rules WHERE "user" = ? AND project = ? AND version <= ?'
    db.execute(statement, (*key, after.version - KEPT_VERSIONS))
    return after


def _saying(rules: Rules, text: str) -> str | None:
    """The one that differs at most in case and a full stop. Any other mark may be its point."""
    gist = text.casefold().removesuffix(".")
    return next((n for n, rule in rules.items() if rule.casefold().removesuffix(".") == gist), None)


def _words(text: str) -> list[str]:
    """Without the marks of a sentence."""
    return re.sub(r"[.,;:!?'\"]", " ", text.casefold()).split()


def _no_such_rule(ticket: Ticket) -> ZinoError:
    return ZinoError("not_found", f"project {ticket.project!r} has no such rule")
