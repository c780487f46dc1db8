"""Check, show or reload the configuration, and keep the keys that it refers to."""

import argparse
import json

from zino_common.config_file import config_warnings, loader
from zino_common.errors import ZinoError
from zino_sdk.client.blocking import call

from .. import system
from ..admin import remote_check, secrets, settings
from ..terminal.output import complain, show, table
from .parser import Parser


def config_command(parser: Parser) -> None:
    parser.add("action", choices=("check", "show", "reload"))
    parser.add_config()
    options = parser.parse()
    {"check": _check, "show": _show, "reload": _reload}[options.action](options)


def secret_command(parser: Parser) -> None:
    parser.add("action", choices=("set", "list", "remove"))
    parser.add("name", nargs="?", metavar="NAME", help="what ${NAME} refers to")
    parser.add("value", nargs="*", help=argparse.SUPPRESS)
    parser.add(
        "--for", dest="service", choices=secrets.SERVICES, default="rtr", help="(default: rtr)"
    )
    parser.epilog = "The value is asked for, or read from a pipe. It is never an argument."
    options = parser.parse()
    if options.value:
        raise ZinoError(
            "usage", "leave the value out, as others can see arguments: it is asked for"
        )
    system.require_root(f"secret {options.action}")
    if options.action == "list":
        found = secrets.listed()
        rows = [(secret["name"], secret["service"]) for secret in found]
        return show(options.json, {"secrets": found}, table(("NAME", "SERVICE"), rows))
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
    return show(options.json, {"name": options.name, "service": options.service}, said)


def _check(options: argparse.Namespace) -> None:
    found = settings.load(options.config)
    warnings = settings.exposures(found)
    warnings += map(str, config_warnings.find(options.config))
    warnings += remote_check.warnings(options.config, loader.load(options.config))
    if any(setting.key == "models" for setting in found):
        warnings.append("no model is configured; run `sudo zino-cli setup`")
    for warning in [] if options.json else warnings:
        complain(f"warning: {warning}")
    but = f", with {len(warnings)} warning{'s' * (len(warnings) > 1)}" if warnings else ""
    said = f"{options.config} and its conf.d are valid{but}."
    show(options.json, {"ok": True, "warnings": warnings}, said)


def _show(options: argparse.Namespace) -> None:
    found = settings.load(options.config)
    listed = [{"key": s.key, "value": s.value, "origin": s.origin} for s in found]
    rows = [
        (s.key, s.value if isinstance(s.value, str) else json.dumps(s.value), s.origin)
        for s in found
    ]
    show(options.json, {"settings": listed}, table(("KEY", "VALUE", "FROM"), rows))


def _reload(options: argparse.Namespace) -> None:
    try:
        call(options.socket, "config.reload")
    except ZinoError as error:
        if error.code == "config":
            raise ZinoError("config", f"the old configuration stays: {error}") from None
        raise
    show(options.json, {"ok": True}, "Reloaded.")
