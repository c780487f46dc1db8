"""Shows the agents or skills that a message from here could use."""

import argparse

from . import own_files
from .client import Client, Event
from .output import complain, print_json, print_table, visible

_DESCRIPTION_LENGTH = 80


def fetch(options: argparse.Namespace, kind: str) -> Event:
    with Client(options.socket) as client:
        return client.call("role.list", kind=kind, bundles=own_files.sent(client))


def show(options: argparse.Namespace, listed: Event) -> None:
    if options.json:
        return print_json(listed)
    rows = [
        (
            role["name"],
            role["layer"] + (" (changed)" if role.get("changed") else ""),
            _shortened(role["description"]),
        )
        for role in listed["roles"]
    ]
    print_table(("NAME", "LAYER", "DESCRIPTION"), rows)
    for role in listed["skipped"]:
        complain(visible(f"skipped {role['name']} ({role['layer']}): {role['reason']}"))
    return None


def _shortened(text: str) -> str:
    return text if len(text) <= _DESCRIPTION_LENGTH else text[: _DESCRIPTION_LENGTH - 1] + "…"
