"""Show each model's route and health, or try each with a tool."""

from __future__ import annotations

from typing import TYPE_CHECKING

from zino_common.errors import ZinoError, advise
from zino_sdk.client.blocking import call

from .. import exits
from ..terminal.output import harmless, show, table
from .parser import Parser

if TYPE_CHECKING:
    from zino_common import api

_HEADER = (
    "ALIAS",
    "PROVIDER",
    "MODEL",
    "PROFILE",
    "TOOLS",
    "WINDOW",
    "$/M IN, OUT",
    "HEALTH",
    "FALLBACK",
)
_SOURCES: dict[str | None, str] = {"settings": "", "provider": " (provider's)", "local": ""}


def models_command(parser: Parser) -> int:
    add = parser.add
    add("aliases", nargs="*", metavar="ALIAS", help="only these (default: all)")
    add("--test", action="store_true", help="make one real round with a tool on each; it is billed")
    options = parser.parse()
    listed: api.Routes = call(options.socket, "model.list")
    known = [model.alias for model in listed.models]
    if unknown := next((alias for alias in options.aliases if alias not in known), None):
        raise ZinoError("no_model", f"no model is named {unknown!r}; {advise(unknown, known)}")
    models = [model for model in listed.models if model.alias in (options.aliases or known)]
    if options.test:
        from ..admin import model_test

        return model_test.run(options.socket, [m.alias for m in models], as_json=options.json)
    remarks = (
        harmless(f"\n{model.alias}: {remark}")
        for model in models
        for remark in filter(None, [model.problem, *model.warnings])
    )
    show(
        options.json, vars(listed) | {"models": models}, table(_HEADER, map(_row, models)), *remarks
    )
    return exits.OK


def _row(model: api.RouteStatus) -> list[object]:
    price = "unknown"
    if prices := model.prices:
        source = _SOURCES.get(model.prices_from, f" ({model.prices_from})")
        price = f"{prices.input:g}, {prices.output:g}{source}"
    route = (model.alias, model.provider, model.model, model.profile, model.tool_mode)
    return [*route, model.context_tokens, price, model.health, ", ".join(model.fallback)]
