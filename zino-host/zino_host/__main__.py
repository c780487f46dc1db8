"""Answers one request, on its input and output."""

import argparse
import os
import pwd
import traceback
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from zino_common import PROTOCOL, typed
from zino_common.errors import ZinoError, brief
from zino_common.root import requests
from zino_plans import SYSTEM_FOLDER

from . import rules
from .call import Call
from .connection import Connection, Late, log, time_limit

_WORK_SECONDS = 240


def main() -> None:
    parser = argparse.ArgumentParser("zino-host", description=__doc__)
    parser.add_argument("--folder", type=Path, default=requests.FOLDER, help="what root has listed")
    parser.add_argument("--state", type=Path, default="/var/lib/zino-host")
    parser.add_argument("--records", type=Path, default=SYSTEM_FOLDER, help="those of plans")
    parser.add_argument("--daemon", default="zino-daemon", help="the daemon's account")
    options = parser.parse_args()
    connection, request = Connection(options.daemon), dict[str, Any]()
    try:
        request = connection.receive()
        time_limit(_WORK_SECONDS)
        connection.send(done=asdict(_answer(request, connection, options)))
        return
    except ZinoError as error:
        code, problem = error.code, error.message
    except typed.Invalid as error:
        code, problem = "bad_request", str(error)
    except Late:
        code, problem = "timeout", "zino-host's time for that ran out, and nothing was changed"
    except Exception as error:
        traceback.print_exc()
        code, problem = "failed", f"zino-host failed with {type(error).__name__}; see its journal"
    what = f"{brief(request.get('op'))} for {brief(request.get('user'))}"
    log(f"refused {what}, from {connection.peer}: {problem}")
    connection.send(code=code, error=problem)


def _answer(request: dict[str, Any], connection: Connection, options: argparse.Namespace) -> Any:
    if request.get("protocol") != PROTOCOL:
        raise ZinoError("unavailable", f"zino-host speaks protocol {PROTOCOL}; restart zino.target")
    kind, work = _operation(request.get("op"))
    wanted = typed.decode(kind, request)
    try:
        account = pwd.getpwnam(wanted.user)
    except (KeyError, ValueError):
        raise ZinoError("not_found", f"there is no user {brief(wanted.user)}") from None
    if connection.person not in (None, 0, account.pw_uid):
        raise ZinoError("forbidden", "only zino-daemon and root may speak for another user")
    rights = rules.load(options.folder, account)
    records = options.records / str(account.pw_uid)
    os.umask(0o022)
    return work(Call(connection, account, rights, options.folder, options.state, records), wanted)


def _operation(name: object) -> tuple[type[requests.ForUser], Callable[[Call, Any], object]]:
    """The daemon lists often, so that loads nothing that looks or acts."""
    if name == "list":
        return requests.ForUser, lambda call, _: call.listing()
    from . import applying, looking, offers

    operations: dict[str, tuple[type[requests.ForUser], Callable[[Call, Any], object]]] = {
        "look": (requests.Look, looking.look),
        "prepare": (requests.Prepare, offers.prepare),
        "apply": (requests.Apply, applying.apply),
        "outcome": (requests.Recall, applying.recall),
    }
    if str(name) not in operations:
        raise ZinoError("bad_request", f"zino-host has no operation {brief(name)}")
    return operations[str(name)]


if __name__ == "__main__":
    main()
