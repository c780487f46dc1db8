"""Check, show or reload the configuration."""

import argparse
import json

from zino_common.config import config_warnings, loader
from zino_common.errors import ZinoError

from .. import exits
from ..admin import remote_check, settings_view
from ..client import Client
from ..output import complain, print_json, print_table


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("check", "show", "reload"))
    settings_view.add_config_option(parser)


def run(options: argparse.Namespace) -> int:
    {"check": _check, "show": _show, "reload": _reload}[options.action](options)
    return exits.OK


def _check(options: argparse.Namespace) -> None:
    settings = settings_view.load(options.config)
    warnings = settings_view.exposures(settings)
    warnings += map(str, config_warnings.find(options.config))
    warnings += remote_check.warnings(options.config, loader.load(options.config))
    if any(setting.key == "models" for setting in settings):
        warnings.append("no model is configured; run `sudo zino-cli setup`")
    if options.json:
        return print_json({"ok": True, "warnings": warnings})
    for warning in warnings:
        complain(f"warning: {warning}")
    but = f", with {len(warnings)} warning{'s' * (len(warnings) > 1)}" if warnings else ""
    return print(f"{options.config} and its conf.d are valid{but}.")


def _show(options: argparse.Namespace) -> None:
    settings = settings_view.load(options.config)
    if options.json:
        listed = [{"key": s.key, "value": s.value, "origin": s.origin} for s in settings]
        return print_json({"settings": listed})
    rows = [
        (s.key, s.value if isinstance(s.value, str) else json.dumps(s.value), s.origin)
        for s in settings
    ]
    return print_table(("KEY", "VALUE", "FROM"), rows)


def _reload(options: argparse.Namespace) -> None:
    try:
        with Client(options.socket) as client:
            client.call("config.reload")
    except ZinoError as error:
        if error.code == "config":
            raise ZinoError("config", f"the old configuration stays: {error}") from None
        raise
    return print_json({"ok": True}) if options.json else print("Reloaded.")
