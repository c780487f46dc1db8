"""Shows or reverts what a turn did to its workspace, to the current folder or to the host."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable
from dataclasses import asdict

from zino_common import api
from zino_common.errors import ZinoError
from zino_sdk.client.blocking import call
from zino_sdk.client.protocol import typed

from . import channels
from .client_tools.host_write import store
from .client_tools.host_write import undo as host
from .terminal.output import BOLD, complain, diff_style, print_json, styled, visible

_DIFF_SECONDS = 330


def diff(options: argparse.Namespace) -> None:
    done = _changes(options, "diff", host.listed)
    if options.json:
        return print_json(done)
    print(f"turn {done.turn_id}" + ("" if done.changes else " changed nothing"))
    for change in done.changes:
        print(styled(visible(f"{change.change} {change.path}"), BOLD, sys.stdout))
        for line in filter(None, change.diff.split("\n")):
            print(styled(visible(line), diff_style(line), sys.stdout))
    if done.truncated:
        complain("there are more changes than can be shown")
    return None


def undo(options: argparse.Namespace) -> None:
    done = _changes(options, "undo", lambda turn: host.undo(turn, options.force))
    if options.json:
        return print_json(done)
    print(f"undid turn {done.turn_id}")
    for change in done.changes:
        print(f"reverted {visible(change.path)}")
    for path in done.not_reverted or ():
        complain(f"{visible(path)} stays changed, as it had not been saved")
    for path in done.kept or ():
        complain(f"{visible(path)} is kept, as it may be the only copy of what was not saved")
    if done.truncated:
        complain("more were reverted than can be listed")
    return None


def _changes(
    options: argparse.Namespace,
    action: str,
    on_host: Callable[[list[store.SavedChange]], api.Changes],
) -> api.Changes:
    """A turn that changed the host comes first, with what it did to its workspace."""
    if options.here:
        return _in_folder(options, action)
    channel = channels.named(options) if options.name or options.channel else None
    turn = [] if options.workspace or options.user else store.of_turn(channel, options.turn)
    if not turn:
        return _in_workspace(options, action, options.turn)
    done = on_host(turn)
    if channel:
        try:
            more = _in_workspace(options, action, done.turn_id)
            vars(done).update(vars(more), changes=done.changes + more.changes)
        except ZinoError as error:
            if error.code not in ("not_found", "not_installed"):
                complain(f"its workspace is left out: {error.message}")
    return done


def _in_workspace(options: argparse.Namespace, action: str, turn_id: str | None) -> api.Changes:
    done: api.Changes = call(
        options.socket,
        f"workspace.{action}",
        _DIFF_SECONDS if action == "diff" else None,
        channel_id=channels.named(options),
        turn_id=turn_id,
        force=options.force if action == "undo" else None,
        user=options.user,
    )
    return done


def _in_folder(options: argparse.Namespace, action: str) -> api.Changes:
    """It needs no daemon, as the snapshots are the user's."""
    from zino_common.ops.here import Folder

    from .client_tools.here import folder, private_exc

    if options.name or options.channel or options.user:
        raise ZinoError("usage", "--here means the current folder; name no channel or user")
    with private_exc.started(Folder(str(folder.current())), {}) as exc:
        if action == "diff":
            done = exc.call(api.DIFF, api.OfTurn("here", options.turn))
        else:
            done = exc.call(api.UNDO, api.Undo("here", options.turn, options.force))
    record: api.Changes = typed(asdict(done))
    return record
