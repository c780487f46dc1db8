"""Brings the daemon up to date with the user's files, and says what of them a request carries."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from zino_common.errors import ZinoError
from zino_sdk.client.blocking import Client
from zino_sdk.client.reconnect import daemon_left

from ..errors import ignoring
from ..terminal.output import complain
from . import definitions, rules
from .folders import config_folder

if TYPE_CHECKING:
    from zino_common import api


def send_job_rules(client: Client, *, required: bool = False) -> None:
    """Unless they are `required`, what the user came for goes on without, as on a full disk."""
    file = os.fsencode(config_folder() / "policy.yaml").decode(errors="replace")
    try:
        client.call("job.follow_rules", file=file, rules=rules.read())
    except ZinoError as error:
        if required or daemon_left(error):
            raise
        if error.code not in ("forbidden", "unknown_op"):  # A token, or an older daemon.
            complain(f"your jobs keep to the rules that they had: {error}")


def send_all(client: Client) -> list[str]:
    """The rules for jobs, and the agents, skills and tools. Returns a request's `bundles`."""
    send_job_rules(client)
    user, folder, digests = definitions.of_user(), definitions.of_folder(), []
    if user or folder:
        from . import bundles

        digests = bundles.send(client, {"user": user, "folder": folder})
    own = digests[0] if user and digests else None
    with ignoring("forbidden", "unknown_op"):  # A narrow token, or an older daemon.
        followed: api.Digests = client.call("bundle.follow", sha256=own)
        return digests if own else followed.bundles + digests
    return digests


def roles(socket: str, kind: str) -> api.Roles:
    """The agents or skills that a message from here could use."""
    with Client(socket) as client:
        listed: api.Roles = client.call("role.list", kind=kind, bundles=send_all(client))
    return listed
