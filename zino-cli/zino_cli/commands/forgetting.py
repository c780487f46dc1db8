"""`memory forget`: shows what would go, asks, and says what went and what stays."""

import argparse
import sys
from collections.abc import Callable
from typing import Any

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.forgetting import report
from zino_common.forgetting.phrase import Phrase
from zino_common.typed import decode

from ..terminal.keyboard import Keyboard, find_keyboard
from ..terminal.output import complain, show, visible
from ..user_files import typed_lines

_COUNTED = ("memories", "notes", "rules", "turns", "summaries")


def forget(options: argparse.Namespace, text: str, call: Callable[..., Any]) -> None:
    phrase = Phrase(text, partial=options.partial)

    def run(*, dry_run: bool) -> api.Forgotten:
        op = "memory.preview_forget" if dry_run else "memory.forget"
        choices = {"partial": options.partial, "sources": options.sources}
        found = decode(api.Forgotten, call(op, text=text, **choices))
        if not options.user:
            _add_typed(found, phrase, dry_run=dry_run)
        return found

    if options.dry_run:
        preview = run(dry_run=True)
        return show(options.json, preview, *_listed(preview, "It would go"), *_remains(preview))
    keyboard, is_shown = None if options.yes else find_keyboard(), False
    while keyboard and not is_shown and (preview := run(dry_run=True)).total:
        print(*_listed(preview, "It would go"), *_remains(preview), sep="\n", file=sys.stderr)
        choice = _ask(keyboard, has_sources=bool(preview.source_turn_ids) and not options.sources)
        is_shown, options.sources = choice == "y", options.sources or choice == "s"
    done = run(dry_run=False)
    if done.warning and not options.json:
        complain(done.warning)
    counts = ", ".join(f"{name}: {getattr(done, name)}" for name in _COUNTED if getattr(done, name))
    lines = [] if is_shown else _listed(done, "It went")
    lines += [f"removed from {counts}"] * bool(counts)
    lines += [f"a channel is now named {visible(name)}" for name in done.renamed.values()]
    lines += _remains(done)
    if done.source_turn_ids and not options.sources:
        lines.append("To erase a source, forget a word of it; `zino-cli history` shows it.")
    return show(options.json, done, *lines)


def _listed(found: api.Forgotten, verb: str) -> list[str]:
    lines = [f"{verb} from:", *report.copies(found)] if found.total else ["nothing matched"]
    return list(map(visible, lines))


def _remains(found: api.Forgotten) -> list[str]:
    return list(map(visible, report.remains(found)))


def _ask(keyboard: Keyboard, *, has_sources: bool) -> str:
    choices = {"y": "[y] erase it for good"}
    choices |= {"s": "[s] show it with its sources"} if has_sources else {}
    prompt = f"{'  '.join(choices.values())}  [N] no: "
    answer = keyboard.choose(prompt, choices, lambda: False)
    if not (answer and answer.choice):
        raise ZinoError("cancelled", "nothing was erased")
    return answer.choice


def _add_typed(found: api.Forgotten, phrase: Phrase, *, dry_run: bool) -> None:
    """What the chat keeps for the arrow keys lies in the user's home, which no service reads."""
    try:
        lines = typed_lines.erase(phrase, dry_run=dry_run)
    except OSError as error:
        found.not_searched.append(f"{typed_lines.path()} ({error.strerror})")
        return
    for line in lines:
        found.add("typed line", str(typed_lines.path()), phrase.excerpt(line), whole=True)
