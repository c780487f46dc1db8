"""What a turn can be given: agents, a trusted folder's files, and MCP servers' tools."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from zino_common.errors import ZinoError, advise, brief
from zino_sdk.client.blocking import call

from ..terminal.output import complain, diff_style, shortened, show, styled, table, visible
from ..user_files import definitions, instructions, sync
from ..user_files.folders import Trust
from .parser import Parser

if TYPE_CHECKING:
    from zino_common import api

_DESCRIPTION_LENGTH = 80
_NO_SERVERS = "no MCP servers; define one in mcp/NAME.yaml beside zino.yaml"


def agents_command(parser: Parser) -> None:
    parser.add("action", nargs="?", choices=["list"], help="(the default)")
    options = parser.parse()
    show_roles(options.json, sync.roles(options.socket, "agent"))


def trust_command(parser: Parser) -> None:
    parser.add("folder", nargs="?", metavar="FOLDER", help="(default: the working folder)")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--list", action="store_true", help="list the trusted folders")
    instead.add_argument("--remove", action="store_true", help="stop trusting FOLDER")
    options, trust = parser.parse(), Trust()
    if options.list:
        lines = trust.folders or ["no folder is trusted"]
    else:
        folder = os.path.realpath(options.folder or ".")
        lines = _remove(trust, folder) if options.remove else _add(trust, folder)
        trust.save()
    show(options.json, {"folders": trust.folders}, *map(visible, lines))


def mcp_command(parser: Parser) -> None:
    parser.epilog = "with the DIGEST that list printed, only what it showed is approved"
    options, action, words = parser.parse_action(list="", approve="SERVER [DIGEST]")
    servers: list[api.McpServer] = call(options.socket, "mcp.list", patience=None).servers
    if action == "approve":
        server = _named(words[0], servers)
        call(options.socket, "mcp.approve", server=server.name, digest=words[1] or server.digest)
        servers, lines = [server], [*_lines(server), f"approved the tools of {server.name}"]
    else:
        lines = [line for server in servers for line in [*_lines(server), *_advice(server)]]
    show(options.json, {"servers": servers}, *lines or [_NO_SERVERS])


def show_roles(as_json: bool, listed: api.Roles) -> None:
    def row(role: api.ListedRole) -> tuple[str, ...]:
        layer = role.layer + (" (changed)" if vars(role).get("changed") else "")
        return role.name, layer, shortened(role.description, _DESCRIPTION_LENGTH)

    show(as_json, listed, table(("NAME", "LAYER", "DESCRIPTION"), map(row, listed.roles)))
    for role in [] if as_json else listed.skipped:
        complain(visible(f"skipped {role.name} ({role.layer}): {role.reason}"))


def _add(trust: Trust, folder: str) -> list[str]:
    if not os.path.isdir(folder):
        raise ZinoError("usage", f"{folder} is no folder")
    trust.folders = sorted({*trust.folders, folder})
    files = instructions.files_in(Path(folder)) + definitions.places_in(Path(folder))
    return [f"trusted {folder} and all below it", *(f"  {path}" for path in files)]


def _remove(trust: Trust, folder: str) -> list[str]:
    if folder not in trust.folders:
        raise ZinoError("not_found", f"{folder} is not on the list; see `zino-cli trust --list`")
    trust.folders.remove(folder)
    around = trust.down_to(Path(folder))
    return [f"removed {folder}" + (f", but it lies in the trusted {around[0]}" if around else "")]


def _named(name: str, servers: list[api.McpServer]) -> api.McpServer:
    known = {server.name: server for server in servers}
    if name not in known:
        problem = f"no MCP server is named {brief(name)}; {advise(name, known)}"
        raise ZinoError("not_found", problem if known else _NO_SERVERS)
    return known[name]


def _lines(server: api.McpServer) -> list[str]:
    lines = [f"{server.name} ({server.transport}): {visible(server.problem or 'answers')}"]
    for tool in server.tools:
        lines.append(f"  {tool.name}: {tool.state}")
        for line in filter(None, tool.change.split("\n")):
            lines.append("    " + styled(visible(line), diff_style(line), sys.stdout))
    return lines + [f"  {visible(reason)}" for reason in server.skipped]


def _advice(server: api.McpServer) -> list[str]:
    if all(tool.state == "approved" for tool in server.tools):
        return []
    return [f"  withheld until: sudo zino-cli mcp approve {server.name} {server.digest}"]
