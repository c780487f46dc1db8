"""Shows or reverts what a turn did to its workspace, to the current folder or to the host."""

from __future__ import annotations

import argparse
import sys
from dataclasses import asdict

from zino_common import api
from zino_common.errors import ZinoError
from zino_sdk.client.blocking import call
from zino_sdk.client.protocol import typed

from . import channels, exits
from .plans import records
from .plans import undo as host
from .plans.records import Found
from .terminal.output import BOLD, complain, diff_style, print_json, sanitize, styled, visible

_DIFF_SECONDS = 330


def diff(options: argparse.Namespace) -> None:
    plans = host.of_turn(_records(options), options.turn)
    done = _with_workspace(options, "diff", plans) if plans else _in_files(options, "diff")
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


def undo(options: argparse.Namespace) -> int:
    found, stuck = _records(options), False
    plans = host.of_turn(found, options.turn)
    if any(each.record.revertible for each in plans):
        undone = host.take_back(plans, options.force)
        records.tell_the_model(options.socket, options.name or options.channel)
        stuck = any(each.state != "reverted" for each in undone)
        done = _with_workspace(options, "undo", plans, host.changes(undone, taken_back=True))
        stays = [sentence for each in undone for sentence in each.stays]
        stays += host.staying([each for each in plans if not each.record.revertible])
    else:
        done, stays = _without_plans(options, found)
    if options.json:
        print_json(vars(done) | {"stays": stays})
    else:
        _show_undone(done, stays, stuck)
    return exits.FAILED if stuck else exits.OK


def _show_undone(done: api.Changes, stays: list[str], stuck: bool) -> None:
    print(f"{'could not undo all of' if stuck else 'undid'} turn {done.turn_id}")
    for path in dict.fromkeys(change.path for change in done.changes):
        print(f"reverted {visible(path)}")
    if stays:
        print("Not as it was before:")
    for sentence in stays + ["`zino-cli plans recover` tries again."] * stuck:
        print(sanitize(sentence))
    for path in done.not_reverted or ():
        complain(f"{visible(path)} stays changed, as it had not been saved")
    for path in done.kept or ():
        complain(f"{visible(path)} is kept, as it may be the only copy of what was not saved")
    if done.truncated:
        complain("more were reverted than can be listed")


def _records(options: argparse.Namespace) -> list[Found]:
    """A turn that changed the host comes first."""
    if options.here or options.workspace:
        return []
    channel = channels.named(options) if options.name or options.channel else None
    every = records.every(options.user)
    return (
        every
        if options.turn and not channel
        else records.in_channel(every, channel, options.socket)
    )


def _without_plans(
    options: argparse.Namespace, found: list[Found]
) -> tuple[api.Changes, list[str]]:
    """The turn may have run commands on the host, which stay."""
    commands = [each for each in found if not each.record.revertible]
    try:
        done = _in_files(options, "undo")
    except ZinoError as error:
        latest = options.turn or (commands and commands[-1].record.turn_id)
        stays = host.staying([each for each in commands if each.record.turn_id == latest])
        if stays and error.code in ("usage", "not_found", "not_installed"):
            raise ZinoError(
                "not_found", "\n".join(["nothing can be taken back.", *stays])
            ) from None
        if error.code == "usage" and not (options.name or options.channel or options.here):
            said = f"no plan is left to take back. To undo a workspace's turn, {error.message}"
            raise ZinoError("usage", said) from None
        raise
    return done, host.staying([each for each in commands if each.record.turn_id == done.turn_id])


def _with_workspace(
    options: argparse.Namespace,
    action: str,
    plans: list[Found],
    changes: list[dict[str, str]] | None = None,
) -> api.Changes:
    if changes is None:
        changes = host.changes([each.record for each in plans])
    turn_id = next((e for e in plans if e.record.revertible), plans[0]).record.turn_id
    done: api.Changes = typed({"turn_id": turn_id, "changes": changes, "truncated": False})
    if options.name or options.channel:
        try:
            more = _in_workspace(options, action, turn_id)
            vars(done).update(vars(more), changes=done.changes + more.changes)
        except ZinoError as error:
            if error.code not in ("not_found", "not_installed"):
                complain(f"its workspace is left out: {error.message}")
    return done


def _in_files(options: argparse.Namespace, action: str) -> api.Changes:
    return (
        _in_folder(options, action)
        if options.here
        else _in_workspace(options, action, options.turn)
    )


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
