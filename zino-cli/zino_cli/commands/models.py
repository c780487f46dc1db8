"""Show each model's route and health, or try each with a tool."""

import argparse

from zino_common.errors import ZinoError, advise

from .. import exits
from ..client import Client, Event
from ..output import harmless, print_json, print_table

_COLUMNS = ("alias", "provider", "model", "profile", "tool_mode", "context_tokens")
_HEADINGS = ("ALIAS", "PROVIDER", "MODEL", "PROFILE", "TOOLS", "WINDOW")
_SOURCES = {"settings": "", "provider": " (provider's)", "local": ""}


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("aliases", nargs="*", metavar="ALIAS", help="only these (default: all)")
    add("--test", action="store_true", help="make one real round with a tool on each; it is billed")


def run(options: argparse.Namespace) -> int:
    with Client(options.socket) as client:
        listed = client.call("model.list")
    known = [model["alias"] for model in listed["models"]]
    if unknown := next((alias for alias in options.aliases if alias not in known), None):
        raise ZinoError("no_model", f"no model is named {unknown!r}; {advise(unknown, known)}")
    models = [model for model in listed["models"] if model["alias"] in (options.aliases or known)]
    if options.test:
        from .. import model_test

        return model_test.run(options.socket, [m["alias"] for m in models], as_json=options.json)
    if options.json:
        print_json(listed | {"models": models})
        return exits.OK
    rows = [
        [*(m[key] for key in _COLUMNS), _price(m), m["health"], ", ".join(m["fallback"])]
        for m in models
    ]
    print_table((*_HEADINGS, "$/M IN, OUT", "HEALTH", "FALLBACK"), rows)
    for model in models:
        for remark in filter(None, [model["problem"], *model["warnings"]]):
            print(harmless(f"\n{model['alias']}: {remark}"))
    return exits.OK


def _price(model: Event) -> str:
    if not (prices := model["prices"]):
        return "unknown"
    source = _SOURCES.get(model["prices_from"], f" ({model['prices_from']})")
    return f"{prices['input']:g}, {prices['output']:g}{source}"
