"""List, search and change channels, and show one's history or its team."""

from __future__ import annotations

import argparse
import json
import shlex
import sys
import textwrap
from typing import TYPE_CHECKING, Any

from zino_common.errors import ZinoError
from zino_sdk.client.blocking import Client, call
from zino_sdk.client.protocol import Fields

from .. import channels
from ..terminal.output import faint, sanitize, show, table, visible, when
from .parser import Parser, duration

if TYPE_CHECKING:
    from zino_common import api

_FORMS = {
    "list": "",
    "search": "WORDS...",
    "rename": "CHANNEL NEW",
    "fork": "CHANNEL NEW",
    "delete": "CHANNEL",
    "expire": "",
    "unmark": "CHANNEL",
}
_HEADER = ("CHANNEL", "PROJECT", "TURNS", "HISTORY", "LAST USED", "SHARED WITH", "MARKED BY")
_MAX_DAYS = 36_500


def channels_command(parser: Parser) -> None:
    parser.add_channel_option()
    add = parser.add
    add("--project", metavar="NAME", help="search: only this project")
    add("--limit", type=int, metavar="N", help="search: how many turns (default: 20)")
    add("--turn", metavar="ID", help="fork: the last turn to keep")
    add("--older-than", type=_age, metavar="DURATION", help="expire: unused for so long, as 90d")
    add("--dry-run", action="store_true", help="expire: only say which would go")
    parser.add_user()
    options, action, words = parser.parse_action(**_FORMS)
    fields = _fields(action, words, options)
    result = call(options.socket, f"channel.{action}", None, user=options.user, **fields)
    said = _summary(action, list(map(visible, words)), result, options.dry_run)
    show(options.json, result or fields | ({"marked": None} if action == "unmark" else {}), said)


def history_command(parser: Parser) -> None:
    parser.add_channel()
    parser.add("--limit", type=int, metavar="N", help="how many turns (default: 20)")
    parser.add_user()
    options = parser.parse()
    channel = channels.named(options)
    with Client(options.socket) as client:
        client.open("channel.history", channel_id=channel, limit=options.limit, user=options.user)
        turns: list[api.PastTurn] = [each for each in client.events() if each.pop("type") == "turn"]
    lines = ["\n\n".join(map(_transcript, turns))]
    plain = not (options.user or channel.startswith("here:"))
    if plain and turns and turns[-1].stop_reason != "answer":
        named = visible(shlex.quote(f"--channel={channel}"))
        advice = f"zino-cli continue {named} ({channels.OPTIONS_NOT_KEPT})"
        lines.append(faint(f"  [to go on: {advice}]", sys.stdout))
    show(options.json, {"turns": turns}, *lines)


def team_command(parser: Parser) -> None:
    parser.add_channel()
    parser.add("--disband", action="store_true", help="drop its teammates and tasks")
    parser.add_user()
    options = parser.parse()
    where = {"channel_id": channels.named(options), "user": options.user}
    if options.disband:
        call(options.socket, "team.disband", **where)
    team: api.TeamState = call(options.socket, "team.show", **where)
    members = [(each.name, each.agent, "busy" if each.busy else "idle") for each in team.members]
    tasks = [
        (t.number, t.state, t.member or "", " ".join(map(str, t.after)), " ".join(t.title.split()))
        for t in team.tasks
    ]
    tables = table(("TEAMMATE", "AGENT", "STATE"), members) + "\n\n"
    tables += table(("TASK", "STATE", "BY", "AFTER", "TITLE"), tasks)
    show(options.json, team, tables if members or tasks else "This channel has no team.")


def _age(text: str) -> float:
    return duration(text, _MAX_DAYS)


def _fields(action: str, words: list[str], options: argparse.Namespace) -> Fields:
    # Ignored in silence, these would make an action destroy more than was meant.
    if action != "expire" and (options.dry_run or options.older_than):
        raise ZinoError("usage", f"--older-than and --dry-run go with expire, not with {action}")
    if action != "fork" and options.turn:
        raise ZinoError("usage", f"--turn goes with fork, not with {action}")
    match action:
        case "search":
            return {"query": words[0], "limit": options.limit, "project": options.project}
        case "expire" if not options.older_than or options.project or options.channel:
            raise ZinoError("usage", "use it as: zino-cli channels expire --older-than 90d")
        case "expire":
            return {"seconds": options.older_than, "dry_run": options.dry_run}
        case "fork":
            return {"channel_id": words[0], "to": words[1], "turn_id": options.turn}
    return dict(zip(("channel_id", "to"), words, strict=False))


def _summary(action: str, names: list[str], result: Any, dry_run: bool) -> str:
    match action:
        case "list":
            return table(_HEADER, map(_row, result.channels))
        case "search":
            return "\n\n".join(map(_found, result.turns)) or "nothing was found"
        case "rename":
            return f"renamed {names[0]} to {names[1]}"
        case "fork":
            return f"forked {names[0]} as {names[1]}, up to turn {result.turns}"
        case "expire":
            verb = "would delete" if dry_run else "deleted"
            lines = (f"{verb} {visible(name)}" for name in result.channel_ids)
            return "\n".join(lines) or "no channel has been unused for so long"
    return f"deleted {names[0]}" if action == "delete" else f"cleared the mark of {names[0]}"


def _row(channel: api.Channel) -> list[object]:
    facts = (channel.project, channel.turns, channel.history, when(channel.last_used))
    return [channel.channel_id, *facts, channel.shared_with or "-", channel.marked or "-"]


def _found(turn: api.FoundTurn) -> str:
    place = faint(f"{when(turn.time)}  turn {turn.turn_id}", sys.stdout)
    said, answered = (visible(" ".join(text.split())) for text in (turn.user, turn.assistant))
    return f"{visible(turn.channel_id)}  {place}\n  > {said}\n  {answered}"


def _transcript(turn: api.PastTurn) -> str:
    def aside(text: str) -> str:
        return faint(sanitize(textwrap.indent(text, "  ")), sys.stdout)

    lines = [
        faint(f"{when(turn.time)}  turn {turn.turn_id}", sys.stdout),
        sanitize(textwrap.indent(turn.message, "> ")),
    ]
    given = turn.memories or []
    lines += [aside(f"[given {each.id}: {each.kind}, {each.source}]") for each in given]
    for step in turn.steps:
        if step.kind == "text":
            lines.append(sanitize(step.text.strip()))
        elif step.kind == "call" and step.name:
            lines.append(aside(f"[{step.name}] {json.dumps(step.arguments, ensure_ascii=False)}"))
        elif step.kind == "interjection":
            lines.append(sanitize(textwrap.indent(f"{step.sender}: {step.text}", "> ")))
        elif step.kind == "result":
            lines.append(aside(step.text))
    if turn.stop_reason != "answer":
        lines.append(aside(f"[ended: {turn.error or turn.stop_reason}]"))
    return "\n".join(lines)
