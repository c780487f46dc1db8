"""The user's changes to the host's files, with what each file held before. One JSON file each."""

import json
import os
import time
from dataclasses import dataclass
from pathlib import Path

from zino_common import files
from zino_common.errors import ZinoError

from ...errors import os_errors
from ...terminal.output import complain
from ...user_files.folders import state_folder
from .change import Change
from .transaction import pack, unpack

VERSION = 1
KEPT = 200


@dataclass
class SavedChange:
    file: Path
    channel: str | None
    turn_id: str
    change: Change

    def drop(self) -> None:
        self.file.unlink(missing_ok=True)


def save(change: Change, channel: str | None, turn_id: str) -> SavedChange:
    """On disk before the change is made."""
    folder = _folder()
    file = folder / f"{time.time_ns():020}.json"
    record: dict[str, object] = {"version": VERSION, "channel": channel, "turn_id": turn_id}
    record["change"] = vars(change) | {"old": pack(change.old), "new": pack(change.new)}
    problem = f"the old content can't be kept in {folder}"
    with os_errors("failed", problem, "set XDG_STATE_HOME to a folder of yours"):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        _require_own(folder)
        folder.chmod(0o700)
        with files.replacing(file) as stream:
            stream.write(json.dumps(record).encode())
        for oldest in sorted(folder.glob("*.json"))[:-KEPT]:
            oldest.unlink(missing_ok=True)
    return SavedChange(file, channel, turn_id, change)


def of_turn(channel: str | None, turn_id: str | None) -> list[SavedChange]:
    """Oldest first. With no `turn_id`, those of the channel's latest turn that has any."""
    found = []
    for file in sorted(_folder().glob("*.json")) if os.access(_folder(), os.R_OK) else []:
        _require_own(file.parent)
        try:
            saved = _read(file)
        except (OSError, ValueError, LookupError, TypeError) as error:
            complain(f"{file} is left out: {error}")
            continue
        if saved.channel == channel or (turn_id and channel is None):
            found.append(saved)
    return [saved for saved in found if saved.turn_id == (turn_id or found[-1].turn_id)]


def _read(file: Path) -> SavedChange:
    record = json.loads(file.read_bytes())
    if record["version"] != VERSION:
        raise ValueError(f"it has version {record['version']}, and this zino-cli reads {VERSION}")
    fields = record["change"]
    change = Change(**fields | {"old": unpack(fields["old"]), "new": unpack(fields["new"])})
    return SavedChange(file, record["channel"], record["turn_id"], change)


def _require_own(folder: Path) -> None:
    if folder.stat().st_uid != os.geteuid():
        raise ZinoError("forbidden", f"{folder} is another user's; set XDG_STATE_HOME to your own")


def _folder() -> Path:
    return state_folder() / "host-changes"
