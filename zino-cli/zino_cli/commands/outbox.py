"""List, retry or drop the reports that have not arrived."""

from __future__ import annotations

from typing import TYPE_CHECKING

from zino_common.errors import ZinoError, brief
from zino_sdk.client.blocking import call

from .. import exits
from ..terminal.output import sanitize, show, table, when
from .parser import Parser

if TYPE_CHECKING:
    from zino_common import api


def outbox_command(parser: Parser) -> int:
    parser.add_user()
    parser.add("--all", action="store_true", help="with drop: every report")
    options, action, words = parser.parse_action(list="", retry="[ID]...", drop="[ID]...")
    if action == "list":
        left: api.Deliveries = call(options.socket, "outbox.list", user=options.user)
        show(options.json, left, _listed(left) or "no report is waiting")
        return exits.OK
    ids = words[0].split()
    if wrong := next((word for word in ids if not word.isdecimal() or len(word) > 18), None):
        raise ZinoError("usage", f"{brief(wrong)} is no ID; `zino-cli outbox` lists them")
    if bool(ids) == options.all and (ids or action == "drop"):
        raise ZinoError("usage", f"name the reports to {action} either by ID, or with --all")
    chosen = {"delivery_ids": list(map(int, ids)), "all": not ids, "user": options.user}
    if action == "drop":
        dropped: api.Deliveries = call(options.socket, "outbox.drop", **chosen)
        show(options.json, dropped, f"dropped {len(dropped.deliveries)}")
        return exits.OK
    left = call(options.socket, "outbox.retry", patience=None, **chosen)
    show(options.json, left, _listed(left) or "no report is left to retry")
    return exits.FAILED if left.deliveries else exits.OK


def _listed(outbox: api.Deliveries) -> str:
    """A table, and then each problem once."""
    if not outbox.deliveries:
        return ""
    ids: dict[str, list[str]] = {}
    for each in outbox.deliveries:
        if each.problem:
            ids.setdefault(" ".join(each.problem.split()), []).append(str(each.delivery_id))
    header = ("ID", "USER", "SINCE", "TO", "STATE", "TRIES", "SUBJECT")
    problems = (sanitize(f"\n{', '.join(its)}: {problem}") for problem, its in ids.items())
    return "\n".join([table(header, map(_row, outbox.deliveries)), *problems])


def _row(each: api.Delivery) -> list[object]:
    state = f"next try {when(each.next_try)}" if each.next_try else each.state
    to = f"{each.way} {', '.join(each.to)}".rstrip()
    return [each.delivery_id, each.user, when(each.time), to, state, each.tries, each.subject]
