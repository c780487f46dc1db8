"""A project's memories, and the store that holds them."""

from __future__ import annotations

import sys
import textwrap
from functools import partial
from typing import TYPE_CHECKING

from zino_common.errors import ZinoError, clipped
from zino_sdk.client.blocking import call

from ..terminal.output import complain, faint, sanitize, show, table, visible, when
from .parser import Parser
from .projects import add_project, call_in_project

if TYPE_CHECKING:
    from zino_common import api

_KINDS = ("exchange", "fact", "solution", "knowledge")
_SHOWN_CHARACTERS = 400
_TO_FORGET = {
    "dry-run": "only show what would go",
    "yes": "don't ask",
    "partial": "also inside longer words",
    "sources": "also the turns that a fact with the text was drawn from",
}


def memory_command(parser: Parser) -> None:
    add_project(parser)
    add = parser.add
    add("--kind", action="append", choices=_KINDS, help="list or search only these")
    add("--limit", type=int, metavar="N", help="how many to list or find")
    for flag, meaning in _TO_FORGET.items():
        add(f"--{flag}", action="store_true", help=f"forget: {meaning}")
    options, action, words = parser.parse_action(
        list="",
        search="WORDS...",
        save="TEXT...",
        edit="ID TEXT...",
        delete="ID...",
        forget="TEXT...",
    )
    ask = partial(call_in_project, options)
    for flag in _TO_FORGET if action != "forget" else ():
        if getattr(options, flag.replace("-", "_")):  # A --dry-run must not be ignored.
            raise ZinoError("usage", f"--{flag} goes with forget, not with {action}")
    if action in ("list", "search"):
        which = {"query": words[0] if words else None, "kinds": options.kind}
        found: api.Matches = ask(f"memory.{action}", limit=options.limit, **which)
        show(
            options.json, found, "\n\n".join(map(_entry, found.results)) or "no memories were found"
        )
    elif options.kind or options.limit:
        raise ZinoError("usage", f"--kind and --limit go with list and search, not with {action}")
    elif action in ("save", "edit"):
        fields = dict(zip(("text", "memory_id"), reversed(words), strict=False))
        saved: api.Saved = ask(f"memory.{action}", **fields)
        show(options.json, saved, f"saved as {visible(saved.memory_id)}")
    elif action == "delete":
        removed: api.Removed = ask("memory.delete", ids=options.words[1:])
        if removed.warning and not options.json:
            complain(removed.warning)
        show(options.json, removed, f"removed from memories: {removed.memories}")
    else:
        from .forgetting import forget

        forget(options, words[0], ask)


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


def _entry(memory: api.Match) -> str:
    about: list[str] = [memory.kind, when(memory.time), memory.source]
    about += [f"turn {memory.turn_id}"] * bool(memory.turn_id and memory.kind != "exchange")
    about += ["shaped by outside content"] * memory.outside
    lines = [f"{visible(memory.id)}  {faint(visible('  '.join(about)), sys.stdout)}"]
    for lead, text in (("> ", memory.user), ("", memory.assistant)):
        if text := " ".join(text.split()):
            lines.append(textwrap.indent(lead + visible(clipped(text, _SHOWN_CHARACTERS)), "  "))
    return "\n".join(lines)
