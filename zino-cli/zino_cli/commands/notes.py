"""List, add or remove the notes in a project's system prompt."""

import argparse

from .. import exits
from ..output import print_json, visible
from . import actions, project_argument

_FORMS = {"list": "", "add": "TEXT...", "remove": "TEXT..."}


def arguments(parser: argparse.ArgumentParser) -> None:
    actions.add(parser, _FORMS)
    project_argument.add(parser)


def run(options: argparse.Namespace) -> int:
    action, words = actions.chosen(options, _FORMS)
    result = project_argument.call(options, f"note.{action}", text=words[0] if words else None)
    if options.json:
        print_json(result)
    else:
        print("\n".join(f"- {visible(note)}" for note in result["notes"]) or "no notes")
    return exits.OK
