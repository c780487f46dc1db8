"""Show the MCP servers and how their tools have changed, or approve a change."""

import argparse
import sys

from zino_common.errors import ZinoError, advise, brief

from .. import exits
from ..client import Client, Event
from ..output import diff_style, print_json, styled, visible
from . import actions

_FORMS = {"list": "", "approve": "SERVER [DIGEST]"}
_NONE = "no MCP servers; define one in mcp/NAME.yaml beside zino.yaml"


def arguments(parser: argparse.ArgumentParser) -> None:
    actions.add(parser, _FORMS)
    parser.epilog = "with the DIGEST that list printed, only what it showed is approved"


def run(options: argparse.Namespace) -> int:
    action, words = actions.chosen(options, _FORMS)
    with Client(options.socket) as client:
        servers = client.result(client.open("mcp.list"), seconds=None)["servers"]
        if action == "approve":
            server = _named(words[0], servers)
            client.call("mcp.approve", server=server["name"], digest=words[1] or server["digest"])
            servers = [server]
    if options.json:
        print_json({"servers": servers})
    elif action == "approve":
        print("\n".join([*_lines(server), f"approved the tools of {server['name']}"]))
    else:
        listed = (line for server in servers for line in [*_lines(server), *_advice(server)])
        print("\n".join(listed) or _NONE)
    return exits.OK


def _named(name: str, servers: list[Event]) -> Event:
    known = {server["name"]: server for server in servers}
    if name not in known:
        problem = f"no MCP server is named {brief(name)}; {advise(name, known)}"
        raise ZinoError("not_found", problem if known else _NONE)
    return known[name]


def _lines(server: Event) -> list[str]:
    lines = [f"{server['name']} ({server['transport']}): {visible(server['problem'] or 'answers')}"]
    for tool in server["tools"]:
        lines.append(f"  {tool['name']}: {tool['state']}")
        for line in filter(None, tool["change"].split("\n")):
            lines.append("    " + styled(visible(line), diff_style(line), sys.stdout))
    return lines + [f"  {visible(reason)}" for reason in server["skipped"]]


def _advice(server: Event) -> list[str]:
    if all(tool["state"] == "approved" for tool in server["tools"]):
        return []
    return [f"  withheld until: sudo zino-cli mcp approve {server['name']} {server['digest']}"]
