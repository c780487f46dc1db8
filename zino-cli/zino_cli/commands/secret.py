"""Set, list or remove the keys that services get as credentials."""

import argparse

from zino_common.errors import ZinoError

from .. import exits, system
from ..admin import secrets
from ..output import print_json, print_table


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("set", "list", "remove"))
    parser.add_argument("name", nargs="?", metavar="NAME", help="what ${NAME} refers to")
    parser.add_argument("value", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument(
        "--for", dest="service", choices=secrets.SERVICES, default="rtr", help="(default: rtr)"
    )
    parser.epilog = "The value is asked for, or read from a pipe. It is never an argument."


def run(options: argparse.Namespace) -> int:
    if options.value:
        raise ZinoError(
            "usage", "leave the value out, as others can see arguments: it is asked for"
        )
    system.require_root(f"secret {options.action}")
    if options.action == "list":
        _list(options.json)
        return exits.OK
    if not options.name:
        raise ZinoError("usage", f"name it, as in: zino-cli secret {options.action} LLM_API_KEY")
    path = secrets.path_of(options.service, options.name)
    if options.action == "remove":
        secrets.remove(options.service, options.name)
        said = f"Removed {path}."
    elif value := secrets.read_value(f"Value of {options.name} (not shown): "):
        secrets.store(options.service, options.name, value)
        said = f"Stored in {path}. Refer to it in the configuration as ${{{options.name}}}."
    else:
        raise ZinoError("usage", "the value is empty, so nothing was changed")
    if options.json:
        print_json({"name": options.name, "service": options.service})
    else:
        print(said)
    return exits.OK


def _list(as_json: bool) -> None:
    found = secrets.listed()
    if as_json:
        print_json({"secrets": found})
    else:
        print_table(("NAME", "SERVICE"), [tuple(secret.values()) for secret in found])
