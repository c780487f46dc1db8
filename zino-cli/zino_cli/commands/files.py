"""List, get or put the files of a channel's workspace."""

import argparse
import binascii
import os
import sys

from zino_common.errors import ZinoError

from .. import downloads, exits, uploads
from ..client import Client, Event
from ..output import complain, print_json, print_table, visible, when
from . import actions, channel_argument, user_argument

_FORMS = {"list": "CHANNEL [PATH]", "get": "CHANNEL PATH [LOCAL]", "put": "CHANNEL PATH [LOCAL]"}
_TRANSFER_SECONDS = 180


def arguments(parser: argparse.ArgumentParser) -> None:
    actions.add(parser, _FORMS)
    channel_argument.add_option(parser)
    parser.add_argument("--force", action="store_true", help="let `get` replace a local file")
    user_argument.add(parser)
    parser.epilog = (
        "PATH is in the workspace. LOCAL is on this machine, or - for stdout or stdin.\n"
        "Given one name, `get` and `put` copy that file under its last part."
    )


def run(options: argparse.Namespace) -> int:
    action, (channel, *paths) = actions.chosen(options, _FORMS)
    where = {"channel_id": channel, "user": options.user}
    if action == "list":
        _list(options, where, *paths)
    else:
        (_get if action == "get" else _put)(options, where, *paths)
    return exits.OK


def _list(options: argparse.Namespace, where: Event, path: str) -> None:
    with Client(options.socket) as client:
        listed = client.call("file.list", path=path or None, **where)
    if options.json:
        print_json(listed)
        return
    rows = [(f["kind"], f"{f['size']:,}", when(f["modified"]), f["path"]) for f in listed["files"]]
    print_table(("KIND", "BYTES", "MODIFIED", "PATH"), rows)
    if listed["truncated"]:
        complain("there are more; name a folder to see its files")


def _get(options: argparse.Namespace, where: Event, path: str, local: str) -> None:
    if local == "-" and options.json:
        raise ZinoError("usage", "stdout can't take both the file and --json; name a local file")
    if not local or (local != "-" and os.path.isdir(local)):
        local = os.path.join(local or ".", os.path.basename(path))
    with Client(options.socket) as client, downloads.writer(local, force=options.force) as write:
        for event in client.events(client.open("file.get", path=path, **where), _TRANSFER_SECONDS):
            if event["type"] == "data":
                write(binascii.a2b_base64(event["data"]))
    if options.json:
        print_json({"path": event["path"], "size": event["size"], "local": local})
    elif local != "-":
        _say_written(local, event["size"])


def _put(options: argparse.Namespace, where: Event, path: str, local: str) -> None:
    if path == "-":
        raise ZinoError("usage", "name the file in the workspace first: files put CHANNEL PATH -")
    if local == "-":
        file = uploads.from_stream("stdin", sys.stdin.buffer)
    else:
        file = uploads.from_path(local or path)
    if not local:
        path = file.name
    elif path == "." or path.endswith("/"):
        path = os.path.join(path, file.name)
    with Client(options.socket) as client:
        request = client.open("file.put", path=path, **where)
        client.upload(request, file.pieces())
        done = client.result(request, _TRANSFER_SECONDS)
    if options.json:
        print_json(done)
    else:
        _say_written(done["path"], done["size"])


def _say_written(path: str, size: int) -> None:
    print(f"wrote {visible(path)} ({size:,} bytes)")
