"""Show each model's route and health."""

import argparse

from .. import exits
from ..client import Client
from ..output import harmless, print_json, print_table

_COLUMNS = ("alias", "provider", "model", "profile", "tool_mode", "context_tokens", "health")


def arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(options: argparse.Namespace) -> int:
    with Client(options.socket) as client:
        listed = client.call("model.list")
    if options.json:
        print_json(listed)
        return exits.OK
    models = listed["models"]
    rows = [[*(model[key] for key in _COLUMNS), ", ".join(model["fallback"])] for model in models]
    headings = ("ALIAS", "PROVIDER", "MODEL", "PROFILE", "TOOLS", "WINDOW", "HEALTH", "FALLBACK")
    print_table(headings, rows)
    for model in models:
        if model["problem"]:
            print(harmless(f"\n{model['alias']}: {model['problem']}"))
    return exits.OK
