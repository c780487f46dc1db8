"""The looking tools with root's eyes, within the paths that root has listed."""

import os

from zino_common.errors import ZinoError, brief
from zino_common.policy.host_access import HOST_READ
from zino_common.root import requests
from zino_host_tools import as_root, secrets
from zino_host_tools.query import Scope

from .call import NOBODY, Call

_PATH_ARGUMENTS = ("path", "name", "file")


def look(call: Call, wanted: requests.Look) -> requests.Looked:
    """The caller can narrow it. It is never asked for leave to show a secret or look up a name."""
    tools = call.rights.tools
    if call.connection.person not in (None, 0):
        raise ZinoError("forbidden", "zino-host looks only for zino-daemon and root")
    if wanted.tool not in tools:
        raise call.unlisted(f"the tool {brief(wanted.tool)}")
    withheld = [tool for tool in HOST_READ if tool not in tools or tool in wanted.withheld]
    scope = Scope(wanted.hidden, sudo_user=NOBODY, withheld=withheld, listed=tools[wanted.tool])
    for path in (str(wanted.arguments.get(key)) for key in _PATH_ARGUMENTS):
        if path.startswith("/"):
            require_listed(call, path, scope)
    call.log(f"looks with {wanted.tool} {secrets.masked(_telling_first(wanted))}")
    order = as_root.Order(wanted.tool, wanted.arguments, wanted.paths, [], {}, withheld)
    return requests.Looked(*as_root.look(order, scope, call.connection.ask))


def require_listed(call: Call, path: str, scope: Scope) -> None:
    """The refusal is the same whether or not anything is there, and doesn't say where it leads."""
    if ".." in path.split("/") or not path.isprintable():
        raise ZinoError("forbidden", f"give {brief(path)} without .. or control characters")
    for each in (os.path.normpath("/" + path.lstrip("/")), os.path.realpath(path)):
        if scope.is_unlisted(each):
            raise call.unlisted(f"{brief(path, 300)}, or where it leads,")
        if why := scope.places.private(each):
            raise ZinoError("forbidden", f"{brief(path, 300)} is closed, as {why}")


def _telling_first(wanted: requests.Look) -> str:
    """So that no padding can push a path off the end of the journal's line."""
    given = dict.fromkeys((*_PATH_ARGUMENTS, "unit", "show")) | wanted.arguments
    return " ".join(f"{key}={brief(value, 300)}" for key, value in given.items() if value)[:2000]
