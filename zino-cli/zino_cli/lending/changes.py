"""`diff` and `undo` for a lent folder. They need no daemon, as the snapshots are the user's."""

import argparse
from dataclasses import asdict

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.ops.here import Folder
from zino_common.wire.operation import A, Op

from ..client import Event
from . import folder, private_exc


def diff(options: argparse.Namespace) -> Event:
    return _call(options, api.DIFF, api.OfTurn("here", options.turn))


def undo(options: argparse.Namespace) -> Event:
    return _call(options, api.UNDO, api.Undo("here", options.turn, options.force))


def _call(options: argparse.Namespace, op: Op[A, api.Changes], arguments: A) -> Event:
    if options.name or options.channel or options.user:
        raise ZinoError("usage", "--here means the current folder; name no channel or user")
    with private_exc.started(Folder(str(folder.current())), {}) as exc:
        return asdict(exc.call(op, arguments))
