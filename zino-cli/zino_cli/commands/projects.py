"""Projects as wholes, and how other commands name one."""

from __future__ import annotations

import argparse
import sys
from functools import partial
from typing import TYPE_CHECKING, Any

from zino_common.errors import ZinoError
from zino_sdk.client.blocking import call

from ..terminal.output import show, table, visible
from .parser import Parser

if TYPE_CHECKING:
    from zino_common import api

_COUNTED = ("channels", "memories", "documents", "notes", "rules")


def projects_command(parser: Parser) -> None:
    parser.add_channel_option("a shared channel, for its group's")
    parser.add("--yes", action="store_true", help="delete: don't ask")
    parser.add_user()
    options, action, words = parser.parse_action(list="", rename="PROJECT NEW", delete="PROJECT")
    ask = partial(
        call, options.socket, patience=None, channel_id=options.channel, user=options.user
    )
    names = list(map(visible, words))
    if action == "rename":
        renamed = ask("project.rename", project=words[0], to=words[1])
        return show(options.json, renamed, f"renamed {names[0]} to {names[1]}")
    listed: api.Projects = ask("project.list")
    if action == "list":
        return show(options.json, listed, _table(listed.projects) or "no projects")
    if not options.yes and (meant := [p for p in listed.projects if p.project == words[0]]):
        _confirm(meant)
    return show(options.json, ask("project.delete", project=words[0]), f"deleted {names[0]}")


def add_project(parser: Parser) -> None:
    parser.add("--project", metavar="NAME", help="(default: default)")
    parser.add_channel_option("a shared channel, for its group's")
    parser.add_user()


def call_in_project(options: argparse.Namespace, op: str, **fields: object) -> Any:
    scope = {"project": options.project, "channel_id": options.channel, "user": options.user}
    return call(options.socket, op, None, **scope, **fields)


def _table(projects: list[api.Project]) -> str:
    rows = [[each.project, *(getattr(each, name) for name in _COUNTED)] for each in projects]
    return table(("PROJECT", *map(str.upper, _COUNTED)), rows) if rows else ""


def _confirm(meant: list[api.Project]) -> None:
    from ..terminal.keyboard import require_keyboard

    keyboard = require_keyboard("without --yes, deleting a project is asked")
    print(_table(meant), "Its channels' files and its packages go too.", sep="\n", file=sys.stderr)
    answer = keyboard.choose("[y] delete it for good  [N] no: ", {"y"}, lambda: False)
    if not (answer and answer.choice):
        raise ZinoError("cancelled", "nothing was deleted")
