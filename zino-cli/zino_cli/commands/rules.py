"""Review and change a project's behaviour rules."""

import argparse

from zino_common.errors import ZinoError, brief

from .. import exits
from ..client import Event
from ..output import print_json, visible, when
from . import actions, project_argument

_FORMS = {"list": "", "add": "TEXT...", "remove": "TEXT...", "history": "", "revert": "[VERSION]"}


def arguments(parser: argparse.ArgumentParser) -> None:
    actions.add(parser, _FORMS)
    project_argument.add(parser)
    parser.epilog = "remove also takes a rule's number"


def run(options: argparse.Namespace) -> int:
    action, words = actions.chosen(options, _FORMS)
    if action == "revert":
        result = project_argument.call(options, "rule.revert", version=_version(words[0]))
    elif words:
        result = project_argument.call(options, f"rule.{action}", text=words[0])
    else:
        result = project_argument.call(options, "rule.list")
    if action == "list":
        result = next(iter(result["versions"]), {"version": 0, "rules": []})
    if options.json:
        print_json(result)
    elif action == "history":
        print("\n\n".join(map(_described, result["versions"])) or "no rules")
    else:
        print(_numbered(result))
    return exits.OK


def _version(word: str) -> int | None:
    if word and not (word.isdecimal() and len(word) < 18):
        raise ZinoError("usage", f"{brief(word)} is no version; see `zino-cli rules history`")
    return int(word) if word else None


def _numbered(version: Event) -> str:
    lines = (f"{number}. {visible(rule)}" for number, rule in enumerate(version["rules"], 1))
    return "\n".join(lines) or "no rules"


def _described(version: Event) -> str:
    title = f"version {version['version']}, {when(version['time'])}: {visible(version['change'])}"
    return f"{title}\n{_numbered(version)}"
