"""Add, list or remove the documents that a project's turns can recall and cite."""

import argparse
import hashlib
import os
import sys
from collections import Counter

from zino_common.errors import ZinoError
from zino_common.knowledge import documents

from .. import exits
from ..client import Client, Event
from ..output import complain, print_json, print_table, visible, when
from . import user_argument

_USAGE = "%(prog)s [options] add PATH... | list | remove NAME..."
_REMOVE_SECONDS = 660


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = _USAGE
    parser.add_argument("action", nargs="?", default="list", choices=("add", "list", "remove"))
    parser.add_argument("names", nargs="*", metavar="PATH", help="a file or a folder")
    parser.add_argument("--project", metavar="NAME", help="instead of your default project")
    parser.add_argument("-c", "--channel", metavar="NAME", help="a shared channel, for its group")
    parser.add_argument("--force", action="store_true", help="let `add` send unchanged files too")
    user_argument.add(parser)
    parser.epilog = (
        "`add` takes txt, md, pdf, csv, html and json, up to 32 MiB each. It names and skips\n"
        "what it can't read, adds the rest, and then exits with 1."
    )


def run(options: argparse.Namespace) -> int:
    if bool(options.names) == (options.action == "list") or not all(options.names):
        raise ZinoError("usage", "usage: " + _USAGE % {"prog": "zino-cli knowledge"})
    where = {"project": options.project, "channel_id": options.channel, "user": options.user}
    with Client(options.socket) as client:
        action = {"add": _add, "list": _list, "remove": _remove}[options.action]
        return action(options, client, where)


def _list(options: argparse.Namespace, client: Client, where: Event) -> int:
    listed = client.call("knowledge.list", **where)
    if options.json:
        print_json(listed)
    else:
        rows = [
            (f"{each['passages']:,}", f"{each['size']:,}", when(each["time"]), each["name"])
            for each in listed["documents"]
        ]
        print_table(("PASSAGES", "BYTES", "INDEXED", "NAME"), rows)
    return exits.OK


def _remove(options: argparse.Namespace, client: Client, where: Event) -> int:
    removed = []
    for name in options.names:
        held = [each["name"] for each in client.call("knowledge.list", **where)["documents"]]
        here = documents.name_of(os.path.abspath(name))
        is_path = any(f"{each}/".startswith(f"{here}/") for each in held)
        meant = here if is_path else documents.name_of(name)
        request = client.open("knowledge.remove", name=meant, **where)
        for document in client.result(request, _REMOVE_SECONDS)["documents"]:
            removed.append(document)
            if not options.json:
                print(f"removed {visible(document['name'])}")
    if options.json:
        print_json({"documents": removed})
    return exits.OK


def _add(options: argparse.Namespace, client: Client, where: Event) -> int:
    held = {each["name"]: each for each in client.call("knowledge.list", **where)["documents"]}
    refusals: list[OSError] = []
    tops = map(os.path.abspath, options.names)
    paths = dict.fromkeys(path for top in tops for path in documents.under(top, refusals.append))
    outcomes = [_skipped(e.filename, f"it cannot be read: {e.strerror}") for e in refusals]
    for number, path in enumerate(paths, 1):
        name = documents.name_of(path)
        try:
            data, old = documents.read(path), held.get(name)
            if old and not options.force and _is_same(old, data):
                outcomes.append({**old, "outcome": "unchanged"})
                continue
            print(f"[{number}/{len(paths)}] {name}", file=sys.stderr)
            request = client.open("knowledge.add", name=name, **where)
            client.upload(request, documents.pieces(data))
            new = client.result(request, None)
        except ZinoError as error:
            if error.code != "unreadable":
                raise
            outcomes.append(_skipped(path, error.message))
            continue
        outcomes.append({**new, "outcome": "updated" if old else "added"})
        if new["note"]:
            complain(f"{name}: {new['note']}")
    counts = Counter(each["outcome"] for each in outcomes)
    if options.json:
        print_json({"documents": outcomes})
    else:
        print(", ".join(f"{counts[o]} {o}" for o in ("added", "updated", "unchanged", "skipped")))
    return exits.FAILED if counts["skipped"] else exits.OK


def _is_same(held: Event, data: bytes) -> bool:
    return bool(held["current"] and held["sha256"] == hashlib.sha256(data).hexdigest())


def _skipped(path: str, reason: str) -> Event:
    name = documents.name_of(path)
    complain(f"skipped {name}: {reason}")
    return {"name": name, "outcome": "skipped", "reason": reason}
