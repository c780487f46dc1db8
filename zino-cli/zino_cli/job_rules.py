"""Tells the daemon of the user's own rules, which their jobs follow. It can't read the file."""

import os

from zino_common.errors import ZinoError
from zino_common.rejoining import daemon_left

from . import own_rules
from .client import Client
from .output import complain
from .trusted import own_folder


def send(client: Client, *, required: bool = False) -> None:
    """Unless it is `required`, what the user came for goes on without, as on a full disk."""
    file = os.fsencode(own_folder() / "policy.yaml").decode(errors="replace")
    try:
        client.call("job.follow_rules", file=file, rules=own_rules.read())
    except ZinoError as error:
        if required or daemon_left(error):
            raise
        if error.code not in ("forbidden", "unknown_op"):  # A token, or an older daemon.
            complain(f"your jobs keep to the rules that they had: {error}")
