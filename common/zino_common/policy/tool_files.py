"""The definitions of the tools that zino-exc doesn't list: other services', and a client's."""

from dataclasses import fields, replace
from functools import cache, lru_cache

from .. import api, files
from ..config import yamlfile
from ..config.settings import Policy
from ..prompt.parts import CLIENT, Tool
from ..root.requests import Action, Listing
from .host_access import ACTION, HOST_READ, HOST_WRITE, switched_off

HOST = "host"
"""The `service` of a host tool that a client runs."""
ROOT = "root"
"""Likewise, of one that the daemon has zino-host run."""

_KEYS = {field.name for field in fields(Tool)} - {"groups"}
"""`groups` guards exc's rights. A client has only its user's."""


@cache
def builtin_tools() -> list[Tool]:
    document = yamlfile.read(files.shipped() / "builtin-tools.yaml")
    document.data = {name: {"name": name, **tool} for name, tool in document.data.items()}
    return list(document.decode(dict[str, Tool]).values())


def host_tools(folders: list[str]) -> list[Tool]:
    """From the same files as exc's."""
    tools = []
    for path in files.layered(folders, "tools/*.yaml"):
        if path.stem in HOST_READ + HOST_WRITE:
            document = yamlfile.read(path)
            if not document.is_switched_off:
                kept = {key: value for key, value in document.data.items() if key in _KEYS}
                document.data = kept | {"name": path.stem, "service": HOST}
                tools.append(document.decode(Tool))
    return tools


def joined(
    of_exc: list[Tool], lent: api.ClientTools, on_host: list[Tool], policy: Policy, listing: Listing
) -> tuple[list[Tool], list[Tool]]:
    """The tools of a turn with no client; and all of this one's, where its client's come first."""
    others = [*map(_in_client, lent.tools), *builtin_tools()]
    taken = {tool.name for tool in others} | set(switched_off(policy.host))
    on_host = [
        _with_actions(t, listing.actions) if t.name == ACTION else t
        for t in on_host
        if listing.actions or t.name != ACTION
    ]
    as_root = {t.name: _as_root(t) for t in on_host if t.name in (*listing.tools, ACTION)}
    in_exc = [_in_exc(t) for t in of_exc if t.name not in taken and t.name not in as_root]
    in_exc += [tool for tool in as_root.values() if tool.name not in taken]
    in_exc += [_proposing(t) for t in on_host if t.name == "host_plan" and t.name not in taken]
    wanted = set(lent.host) - taken
    host = {tool.name: tool for tool in on_host if tool.name in wanted}
    return in_exc, [*(tool for tool in in_exc if tool.name not in host), *host.values(), *others]


def _in_client(lent: api.ClientTool) -> Tool:
    return Tool(**{k: value for k, value in vars(lent).items() if k != "asks"}, service=CLIENT)


@lru_cache(maxsize=4)
def _proposing(tool: Tool) -> Tool:
    opening = "Propose a host repair. The user applies it later."
    description = f"{opening} {tool.description.partition('. ')[2]}"
    return replace(tool, description=description, service="daemon", outside=False)


def _with_actions(tool: Tool, listed: list[Action]) -> Tool:
    from ..root import actions

    return actions.tool(tool, listed)


@lru_cache(maxsize=64)
def _as_root(tool: Tool) -> Tool:
    # An action's result says for itself whether it has output.
    return replace(tool, service=ROOT, outside=tool.outside and tool.name != ACTION)


@lru_cache(maxsize=256)
def _in_exc(tool: Tool) -> Tool:
    # There a host tool sees less, which doesn't earn it a place in every prompt.
    return replace(tool, service="exc", core=tool.core and tool.name not in HOST_READ)
