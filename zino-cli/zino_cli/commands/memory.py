"""A project's memories, notes and behaviour rules, and the store that holds them."""

from __future__ import annotations

import argparse
import sys
import textwrap
from typing import TYPE_CHECKING, Any

from zino_common.errors import ZinoError, brief, clipped
from zino_sdk.client.blocking import call
from zino_sdk.client.protocol import typed

from ..terminal.output import complain, faint, sanitize, show, table, visible, when
from .parser import Parser

if TYPE_CHECKING:
    from zino_common import api

_KINDS = ("exchange", "fact", "solution", "knowledge")
_SHOWN_CHARACTERS = 400
_NO_RULES = {"version": 0, "rules": []}


def memory_command(parser: Parser) -> None:
    _add_project(parser)
    parser.add("--kind", action="append", choices=_KINDS, help="list or search only these")
    parser.add("--limit", type=int, metavar="N", help="how many to list or find")
    options, action, words = parser.parse_action(
        list="", search="WORDS...", save="TEXT...", delete="ID...", forget="TEXT..."
    )
    if action in ("list", "search"):
        which = {"query": words[0] if words else None, "kinds": options.kind}
        found: api.Matches = _call(options, f"memory.{action}", limit=options.limit, **which)
        show(
            options.json, found, "\n\n".join(map(_entry, found.results)) or "no memories were found"
        )
    elif options.kind or options.limit:
        raise ZinoError("usage", f"--kind and --limit go with list and search, not with {action}")
    elif action == "save":
        saved: api.Saved = _call(options, "memory.save", text=words[0])
        show(options.json, saved, f"saved as {visible(saved.memory_id)}")
    else:
        which = {"ids": options.words[1:]} if action == "delete" else {"text": words[0]}
        removed: api.Removed = _call(options, f"memory.{action}", **which)
        if removed.warning and not options.json:
            complain(removed.warning)
        counts = ", ".join(f"{k}: {n}" for k, n in vars(removed).items() if n and k != "warning")
        show(options.json, removed, f"removed from {counts}" if counts else "nothing matched")


def notes_command(parser: Parser) -> None:
    _add_project(parser)
    options, action, words = parser.parse_action(list="", add="TEXT...", remove="TEXT...")
    listed: api.Notes = _call(options, f"note.{action}", text=words[0] if words else None)
    show(options.json, listed, *[f"- {visible(each)}" for each in listed.notes] or ["no notes"])


def rules_command(parser: Parser) -> None:
    _add_project(parser)
    parser.epilog = "remove also takes a rule's number"
    options, action, words = parser.parse_action(
        list="", add="TEXT...", remove="TEXT...", history="", revert="[VERSION]"
    )
    if action == "history":
        kept: api.RuleSets = _call(options, "rule.list")
        return show(options.json, kept, "\n\n".join(map(_described, kept.versions)) or "no rules")
    if action == "list":
        current = next(iter(_call(options, "rule.list").versions), typed(_NO_RULES))
    elif action == "revert":
        current = _call(options, "rule.revert", version=_version(words[0]))
    else:
        current = _call(options, f"rule.{action}", text=words[0])
    return show(options.json, current, _numbered(current))


def store_command(parser: Parser) -> None:
    parser.add("action", choices=("move",))
    parser.epilog = "First set memory.store to PostgreSQL's URL, and reload: see docs/scaling.md."
    options = parser.parse()
    done: api.Moved = call(options.socket, "store.move", patience=None)
    file, rows = sanitize(done.file), [(t.name, t.copied, t.skipped) for t in done.tables]
    moved = [
        table(("TABLE", "COPIED", "THERE ALREADY"), rows),
        "The copy was read back and agrees. ZINO now uses PostgreSQL.",
        "Next, back it up with pg_dump, as `zino-cli backup` doesn't hold it.",
        f"{file} is unchanged and no longer used; remove it when you are sure.",
    ]
    nothing = [f"ZINO uses PostgreSQL, and nothing is left to move from {file}."]
    show(options.json, {"file": done.file, "tables": done.tables}, *moved if rows else nothing)


def _add_project(parser: Parser) -> None:
    parser.add("--project", metavar="NAME", help="(default: default)")
    parser.add_channel_option("a shared channel, for its group's")
    parser.add_user()


def _call(options: argparse.Namespace, op: str, **fields: object) -> Any:
    scope = {"project": options.project, "channel_id": options.channel, "user": options.user}
    return call(options.socket, op, None, **scope, **fields)


def _entry(memory: api.Match) -> str:
    about: list[str] = [memory.kind, when(memory.time), memory.source]
    about += ["shaped by outside content"] * memory.outside
    lines = [f"{visible(memory.id)}  {faint(visible('  '.join(about)), sys.stdout)}"]
    for lead, text in (("> ", memory.user), ("", memory.assistant)):
        if text := " ".join(text.split()):
            lines.append(textwrap.indent(lead + visible(clipped(text, _SHOWN_CHARACTERS)), "  "))
    return "\n".join(lines)


def _version(word: str) -> int | None:
    if word and not (word.isdecimal() and len(word) < 18):
        raise ZinoError("usage", f"{brief(word)} is no version; see `zino-cli rules history`")
    return int(word) if word else None


def _numbered(version: api.RuleSet) -> str:
    lines = (f"{number}. {visible(rule)}" for number, rule in enumerate(version.rules, 1))
    return "\n".join(lines) or "no rules"


def _described(version: api.RuleSet) -> str:
    title = f"version {version.version}, {when(version.time)}: {visible(version.change)}"
    return f"{title}\n{_numbered(version)}"
