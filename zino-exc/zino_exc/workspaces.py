"""The folder that a call works in."""

import hashlib
import re
import subprocess
from pathlib import Path

from zino_common.errors import ZinoError
from zino_common.operation import Ticket

FORMAT = "v1"


class Workspaces:
    """A channel's lasts. A sessionless turn's lasts for that turn."""

    def __init__(self, directory: Path) -> None:
        self._lasting = directory / "workspaces" / FORMAT
        self._scratch = directory / "scratch"

    def open(self, ticket: Ticket) -> Path:
        if ticket.channel is None:
            path = self._scratch / _folder_name(ticket.turn_id or ticket.key)
        else:
            path = self._lasting / _folder_name(ticket.owner) / _folder_name(ticket.channel)
        try:
            path.mkdir(parents=True, exist_ok=True)
            path.chmod(0o700)  # An earlier call may have locked itself out.
        except OSError as error:
            raise ZinoError("storage", f"cannot make a workspace: {error}") from None
        return path

    def discard_scratch(self, ticket: Ticket) -> None:
        remove_tree(self._scratch / _folder_name(ticket.turn_id or ticket.key))

    def discard_old_scratch(self, before: float) -> None:
        """What a crash left behind."""
        for path in self._scratch.glob("*"):
            if path.stat().st_mtime < before:
                remove_tree(path)


def _folder_name(name: str) -> str:
    """Names are data: the hash makes this unique, and the rest only helps a person to find it."""
    hint = re.sub(r"[^A-Za-z0-9_]+", "-", name)[:32].strip("-")
    return f"{hint}.{hashlib.sha256(name.encode()).hexdigest()[:32]}".lstrip(".")


def remove_tree(root: Path) -> None:
    """Whatever modes and depth a call gave its folders; shutil.rmtree copes with neither."""
    if root.exists():
        for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*command, "--", root], check=False)
