"""List, search, save, delete or forget a project's memories."""

import argparse
import sys
import textwrap

from zino_common.errors import ZinoError

from .. import exits
from ..client import Event
from ..output import complain, faint, print_json, visible, when
from . import actions, project_argument

_FORMS = {
    "list": "",
    "search": "WORDS...",
    "save": "TEXT...",
    "delete": "ID...",
    "forget": "TEXT...",
}
_KINDS = ("exchange", "fact", "solution", "knowledge")
_SHOWN_CHARACTERS = 400


def arguments(parser: argparse.ArgumentParser) -> None:
    actions.add(parser, _FORMS)
    project_argument.add(parser)
    parser.add_argument("--kind", action="append", choices=_KINDS, help="list or search only these")
    parser.add_argument("--limit", type=int, metavar="N", help="how many to list or find")


def run(options: argparse.Namespace) -> int:
    action, words = actions.chosen(options, _FORMS)
    text = "".join(words)
    narrowed = {"kinds": options.kind, "limit": options.limit}
    if action not in ("list", "search") and any(narrowed.values()):
        raise ZinoError("usage", f"--kind and --limit go with list and search, not with {action}")
    fields: dict[str, Event] = {
        "list": narrowed,
        "search": {"query": text, **narrowed},
        "delete": {"ids": options.words[1:]},
    }
    result = project_argument.call(
        options, f"memory.{action}", **fields.get(action, {"text": text})
    )
    if options.json:
        print_json(result)
    elif action == "save":
        print(f"saved as {visible(result['memory_id'])}")
    elif "results" in result:
        print("\n\n".join(map(_entry, result["results"])) or "no memories were found")
    else:
        if warning := result.pop("warning", None):
            complain(warning)
        counts = ", ".join(f"{what}: {count}" for what, count in result.items() if count)
        print(f"removed from {counts}" if counts else "nothing matched")
    return exits.OK


def _entry(memory: Event) -> str:
    about = [memory["kind"], when(memory["time"]), memory["source"]]
    about += ["shaped by outside content"] * memory["outside"]
    lines = [f"{visible(memory['id'])}  {faint(visible('  '.join(about)), sys.stdout)}"]
    for lead, text in (("> ", memory["user"]), ("", memory["assistant"])):
        if text := " ".join(text.split()):
            short = text[:_SHOWN_CHARACTERS] + "…" * (len(text) > _SHOWN_CHARACTERS)
            lines.append(textwrap.indent(lead + visible(short), "  "))
    return "\n".join(lines)
