"""What each operation is given."""

import contextlib
import hashlib
import os
import pwd
from dataclasses import dataclass
from pathlib import Path

from zino_common.errors import ZinoError
from zino_common.root import requests
from zino_plans import record

from .connection import Connection, log
from .rules import Rights

NOBODY = 65534
"""Whose homes and mail a look may see. The daemon could claim to be anyone else."""


@dataclass
class Call:
    connection: Connection
    account: pwd.struct_passwd
    """Of the user whom it is for."""
    rights: Rights
    folder: Path
    state: Path
    records: Path
    """The user's own."""

    @property
    def host(self) -> str:
        """With a hash of the machine's id, as the id itself should not leave it."""
        machine = b""
        with contextlib.suppress(FileNotFoundError):
            machine = Path("/etc/machine-id").read_bytes()
        return f"{os.uname().nodename} ({hashlib.sha256(b'zino-host' + machine).hexdigest()[:12]})"

    def listing(self) -> requests.Listing:
        rights = self.rights
        actions = [
            requests.Action(name, each.description, each.schema(), each.ask, each.unit_steps())
            for name, each in rights.actions.items()
        ]
        tools, any_plan = list(rights.tools), rights.plan_paths is not None
        return requests.Listing(
            self.host, tools, actions, any_plan, rights.approvers, rights.problems
        )

    def stored(self, name: str) -> record.Record | None:
        folder = self.records / name
        return record.load(folder) if (folder / "record.json").exists() else None

    def unlisted(self, what: str) -> ZinoError:
        problem = f"root has not listed {what} for {self.account.pw_name} in {self.folder}"
        return ZinoError("forbidden", problem)

    def log(self, text: str) -> None:
        log(f"for {self.account.pw_name}, from {self.connection.peer}: {text}")
