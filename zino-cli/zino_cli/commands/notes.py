"""The notes and behaviour rules that stand in a project's system prompt."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from zino_common.errors import ZinoError, brief
from zino_sdk.client.protocol import typed

from ..terminal.output import faint, show, visible, when
from .parser import Parser
from .projects import add_project, call_in_project

if TYPE_CHECKING:
    from zino_common import api

_NO_RULES = {"version": 0, "rules": [], "ids": []}


def notes_command(parser: Parser) -> None:
    add_project(parser)
    parser.epilog = "list shows each note's id, such as n3, which remove also takes"
    options, action, words = parser.parse_action(
        list="", add="TEXT...", edit="ID TEXT...", remove="TEXT..."
    )
    fields = dict(zip(("text", "note_id"), reversed(words), strict=False))
    listed: api.Notes = call_in_project(options, f"note.{action}", **fields)
    lines = [f"- {visible(each)}" for each in listed.notes]
    show(options.json, listed, _joined(lines, listed.ids, action) or "no notes")


def rules_command(parser: Parser) -> None:
    add_project(parser)
    parser.epilog = "list shows each rule's id, such as r3; remove also takes that, or its number"
    options, action, words = parser.parse_action(
        list="", add="TEXT...", edit="ID TEXT...", remove="TEXT...", history="", revert="[VERSION]"
    )
    if action in ("list", "history"):
        kept: api.RuleSets = call_in_project(options, "rule.list")
        if action == "history":
            described = "\n\n".join(map(_described, kept.versions))
            return show(options.json, kept, described or "no rules")
        current: Any = next(iter(kept.versions), typed(_NO_RULES))
    elif action == "revert":
        current = call_in_project(options, "rule.revert", version=_version(words[0]))
    else:
        fields = dict(zip(("text", "rule_id"), reversed(words), strict=False))
        current = call_in_project(options, f"rule.{action}", **fields)
    lines = [_numbered(current, action), *(_about_adding(current) if action == "add" else [])]
    return show(options.json, current, *lines)


def _about_adding(added: api.AddedRule) -> list[str]:
    if same := added.same_as:
        return [f"nothing was added, as {same} says that; `zino-cli rules edit` rewords it"]
    return [f"it replaces: {visible(rule)}" for rule in added.replaced or []]


def _version(word: str) -> int | None:
    if word and not (word.isdecimal() and len(word) < 18):
        raise ZinoError("usage", f"{brief(word)} is no version; see `zino-cli rules history`")
    return int(word) if word else None


def _joined(lines: list[str], ids: list[str], action: str) -> str:
    if action in ("list", "edit"):
        lines = [f"{a}  {faint(f'({b})', sys.stdout)}" for a, b in zip(lines, ids, strict=True)]
    return "\n".join(lines)


def _numbered(version: api.RuleSet, action: str) -> str:
    lines = [f"{number}. {visible(rule)}" for number, rule in enumerate(version.rules, 1)]
    return _joined(lines, version.ids, action) or "no rules"


def _described(version: api.RuleSet) -> str:
    title = f"version {version.version}, {when(version.time)}: {visible(version.change)}"
    return f"{title}\n{_numbered(version, 'list')}"
