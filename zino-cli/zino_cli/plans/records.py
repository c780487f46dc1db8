"""Finds the user's records of plans, and tells the model of those that were taken back."""

import base64
import contextlib
import json
import os
import pwd
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from zino_common import files
from zino_common.errors import ZinoError
from zino_plans import OPEN, REVERTED, SYSTEM_FOLDER, job, paths
from zino_plans.plan import Step
from zino_plans.record import Entry, Record, Saved, load
from zino_preview.file_preview import diff
from zino_sdk.client.blocking import Client

from ..terminal.output import complain
from . import marked, names_in, own_folder, sudo_folder

_TURNS_SEARCHED = 200


@dataclass
class Found:
    folder: str
    record: Record
    sudo: bool
    old_file: Path | None = None
    """Where the first release kept it. It is stored in `folder` only once it is undone."""

    @property
    def is_half_done(self) -> bool:
        in_between = self.record.state in ("applying", "reverting") and self.record.revertible
        return in_between and not job.is_alive(self.record.process)


def read(folder: str) -> Found | None:
    try:
        sudo = os.geteuid() != 0 and folder.startswith(sudo_folder() + "/")
        return Found(folder, load(Path(folder)), sudo)
    except FileNotFoundError:  # It has only just begun, or been pruned.
        return None
    except (OSError, ValueError) as error:
        complain(f"the plan in {folder} is left out: {error}")
        return None


def every(user: str | None = None) -> list[Found]:
    """The oldest first. Root may name a user, for those that zino-host has applied for them."""
    if user:
        return _by_zino_host(user)
    plans = (*_old_changes(), *_within(own_folder()), *_within(sudo_folder()))
    found = {each.record.plan_id: each for each in plans}
    return [found[key] for key in sorted(found)]


def _by_zino_host(user: str) -> list[Found]:
    try:
        folder = os.path.join(SYSTEM_FOLDER, str(pwd.getpwnam(user).pw_uid))
    except KeyError:
        return []
    return [each for each in _within(folder) if each.record.allowed_as] if os.geteuid() == 0 else []


def _within(folder: str) -> Iterator[Found]:
    names = names_in(folder)
    plans = (each for each in names if os.path.basename(each).removesuffix("-commands").isdecimal())
    return filter(None, map(read, plans))


def unsettled() -> list[Found]:
    """Those that are half done or wait to be confirmed, the newest first. Root gets everyone's."""
    found = filter(None, map(read, marked(OPEN, everyones=True)))
    waiting = [each for each in found if each.is_half_done or each.record.state == "unconfirmed"]
    return sorted(waiting, key=lambda each: each.record.plan_id, reverse=True)


def in_channel(found: list[Found], channel: str | None, socket: str) -> list[Found]:
    """A turn may have come there by a rename, or by `--continue`."""
    turns = set()
    if channel and any(each.record.channel != channel for each in found):
        with contextlib.suppress(ZinoError), Client(socket) as client:
            client.open("channel.history", channel_id=channel, limit=_TURNS_SEARCHED)
            turns = {turn.turn_id for turn in client.events()}
    return [
        each for each in found if each.record.channel == channel or each.record.turn_id in turns
    ]


def tell_the_model(socket: str, channel: str | None) -> None:
    """Of plans that were taken back after their turn. The daemon keeps it for the next one."""
    told = _told()
    folders = (each for each in marked(REVERTED) if os.path.basename(each) not in told)
    untold = list(filter(None, map(read, folders)))
    here = in_channel(untold, channel, socket) if channel else []
    with contextlib.suppress(ZinoError):  # It is tried again with the next message.
        for each in untold:
            record, place = each.record, channel if each in here else each.record.channel
            if place:
                reason = record.why.partition("\n")[0]
                text = f"The plan {record.goal!r} has been taken back, as {reason}. "
                text += " ".join(["Its changes no longer hold.", *record.stays])[:4000]
                with Client(socket) as client:
                    client.call("plan.report", channel_id=place, text=text)
            if place or not channel:  # Only the last turn without a channel can be continued.
                note_told([record])


def note_told(told: list[Record]) -> None:
    if new := {each.plan_id for each in told if each.state == "reverted" and each.revertible}:
        kept = _told() & set(map(os.path.basename, marked(REVERTED)))
        with contextlib.suppress(OSError):
            Path(own_folder()).mkdir(0o700, parents=True, exist_ok=True)
            with files.replacing(Path(own_folder(), "told"), sync=False) as file:
                file.write("\n".join(sorted(kept | new)).encode())


def _told() -> set[str]:
    try:
        return set(Path(own_folder(), "told").read_text(errors="replace").split())
    except OSError:
        return set()


def _old_changes() -> Iterator[Found]:
    """The first release's host-changes/*.json, as plans of one step."""
    folder = Path(own_folder()).with_name("host-changes")
    for file in (Path(each) for each in names_in(str(folder)) if each.endswith(".json")):
        try:
            if folder.stat().st_uid != os.geteuid():
                raise ValueError("it is another user's; set XDG_STATE_HOME to your own")
            yield _old_change(file)
        except (OSError, ValueError, LookupError, TypeError) as error:
            complain(f"{file} is left out: {error}")


def _old_change(file: Path) -> Found:
    stored = json.loads(file.read_bytes())
    if stored["version"] != 1:
        raise ValueError(f"it has version {stored['version']}, and this release reads 1")
    change = stored["change"]
    path = change["path"]
    old, new = (change[key] and base64.b64decode(change[key]) for key in ("old", "new"))
    entry = Entry(
        Step("write", path, content=(new or b"").decode(errors="replace")),
        diff(old or None, new or None),
        stage="done",
    )
    entry.saved = [Saved(path, content=change["old"])]
    record = Record(file.stem, f"edit {path}", [entry], "", change["reload"], stored["channel"])
    record.turn_id, record.uid, record.state = stored["turn_id"], os.geteuid(), "applied"
    record.reloaded = bool(record.reload)
    # It kept no mode or owner, so only the content can show a later change.
    record.files = {path: paths.of_content_alone(new or b"")}
    own = os.access(os.path.dirname(path), os.W_OK | os.X_OK)
    with contextlib.suppress(OSError):
        own &= os.stat(path).st_uid == os.geteuid()
    sudo = os.geteuid() != 0 and not own
    return Found(
        os.path.join(sudo_folder() if sudo else own_folder(), record.name), record, sudo, file
    )
