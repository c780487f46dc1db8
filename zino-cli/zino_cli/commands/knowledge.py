"""Add, list or remove the documents that a project's turns can recall and cite."""

from __future__ import annotations

import argparse
import hashlib
import os
import sys
from collections import Counter
from typing import TYPE_CHECKING

from zino_common.errors import ZinoError
from zino_common.files import pieces
from zino_common.knowledge import documents
from zino_sdk.client.blocking import Client
from zino_sdk.client.protocol import Fields

from .. import exits
from ..terminal.output import complain, print_json, show, table, visible, when
from .parser import Parser

if TYPE_CHECKING:
    from zino_common import api

_USAGE = "%(prog)s [options] add PATH... | list | remove NAME..."
_REMOVE_SECONDS = 660


def knowledge_command(parser: Parser) -> int:
    parser.usage = _USAGE
    parser.add("action", nargs="?", default="list", choices=("add", "list", "remove"))
    parser.add("names", nargs="*", metavar="PATH", help="a file or a folder")
    parser.add("--project", metavar="NAME", help="instead of your default project")
    parser.add_channel_option("a shared channel, for its group")
    parser.add("--force", action="store_true", help="let `add` send unchanged files too")
    parser.add_user()
    parser.epilog = (
        f"`add` takes {', '.join(documents.TYPES)},\n"
        "also gzipped, up to 32 MiB each. It names and skips what it can't read, adds the\n"
        "rest, and then exits with 1."
    )
    options = parser.parse()
    if bool(options.names) == (options.action == "list") or not all(options.names):
        raise ZinoError("usage", "usage: " + _USAGE % {"prog": "zino-cli knowledge"})
    where = {"project": options.project, "channel_id": options.channel, "user": options.user}
    with Client(options.socket) as client:
        if options.action == "add":
            return _add(options, client, where)
        if options.action == "remove":
            _remove(options, client, where)
        else:
            held = _held(client, where)
            rows = [(f"{d.passages:,}", f"{d.size:,}", when(d.time), d.name) for d in held]
            said = table(("PASSAGES", "BYTES", "INDEXED", "NAME"), rows)
            show(options.json, {"documents": held}, said)
    return exits.OK


def _held(client: Client, where: Fields) -> list[api.Document]:
    listed: api.Documents = client.call("knowledge.list", **where)
    return listed.documents


def _remove(options: argparse.Namespace, client: Client, where: Fields) -> None:
    removed: list[api.Document] = []
    answers: dict[str, api.Match] = {}
    for name in options.names:
        here = documents.name_of(os.path.abspath(name))
        is_path = any(f"{each.name}/".startswith(f"{here}/") for each in _held(client, where))
        client.open("knowledge.remove", name=here if is_path else documents.name_of(name), **where)
        done: api.RemovedDocuments = client.result(_REMOVE_SECONDS)
        removed += done.documents
        answers |= {each.id: each for each in done.answers or []}
        for document in [] if options.json else done.documents:
            print(f"removed {visible(document.name)}")
        if done.warning:
            complain(done.warning)
    if options.json:
        print_json({"documents": removed, "answers": list(answers.values())})
    elif answers:
        print("These answers may quote what was removed, and can still be recalled:")
        for each in answers.values():
            print(visible(f"  {each.id}  {each.source}: {' '.join(each.assistant.split())[:60]}"))
        print(visible(f"To stop that: zino-cli memory delete {' '.join(answers)}"))


def _add(options: argparse.Namespace, client: Client, where: Fields) -> int:
    held = {each.name: each for each in _held(client, where)}
    refusals: list[OSError] = []
    tops = map(os.path.abspath, options.names)
    paths = dict.fromkeys(path for top in tops for path in documents.under(top, refusals.append))
    outcomes = [_skipped(e.filename, f"it cannot be read: {e.strerror}") for e in refusals]
    for number, path in enumerate(paths, 1):
        name = documents.name_of(path)
        try:
            data, old = documents.read(path), held.get(name)
            if old and not options.force and _is_same(old, data):
                outcomes.append({**vars(old), "outcome": "unchanged"})
                continue
            print(f"[{number}/{len(paths)}] {name}", file=sys.stderr)
            client.open("knowledge.add", name=name, **where).upload(pieces(data))
            new: api.Document = client.result(None)
        except ZinoError as error:
            if error.code != "unreadable":
                raise
            outcomes.append(_skipped(path, error.message))
            continue
        outcomes.append({**vars(new), "outcome": "updated" if old else "added"})
        if new.note:
            complain(f"{name}: {new.note}")
    counts = Counter(each["outcome"] for each in outcomes)
    said = ", ".join(f"{counts[o]} {o}" for o in ("added", "updated", "unchanged", "skipped"))
    show(options.json, {"documents": outcomes}, said)
    return exits.FAILED if counts["skipped"] else exits.OK


def _is_same(held: api.Document, data: bytes) -> bool:
    return held.current and held.sha256 == hashlib.sha256(data).hexdigest()


def _skipped(path: str, reason: str) -> Fields:
    name = documents.name_of(path)
    complain(f"skipped {name}: {reason}")
    return {"name": name, "outcome": "skipped", "reason": reason}
