"""What the daemon is doing and has done: its state, its models, its usage and its audit trail."""

from __future__ import annotations

from typing import TYPE_CHECKING

from zino_common.errors import ZinoError, advise, clipped
from zino_sdk.client.blocking import call

from .. import exits
from ..terminal.output import cost, cost_advice, sanitize, show, table, visible, when
from .parser import Parser

if TYPE_CHECKING:
    from zino_common import api

_GROUPS = ("day", "user", "channel", "model")
_COLUMNS = ("user", "agent", "channel_id", "tool", "action", "decision", "approver", "outcome")
_CELL_LETTERS = 120
_SOURCES: dict[str | None, str] = {"settings": "", "provider": " (provider's)", "local": ""}


def status_command(parser: Parser) -> int:
    options = parser.parse()
    status: api.Status = call(options.socket, "status")
    services = [*status.services, *filter(None, [status.host])]
    minutes = int(status.uptime_seconds) // 60
    rows = [
        (f"zino-{s.name}", s.state, s.address or s.pid or "", s.problem or "") for s in services
    ]
    where = "PID OR ADDRESS" if any(service.address for service in services) else "PID"
    show(
        options.json,
        status,
        f"zino-daemon {status.version}, up {minutes // 60} h {minutes % 60} min",
        "model: " + sanitize(status.model or "none yet; run `sudo zino-cli setup`"),
        *chat_lines(status.chats or []),
        f"turns: {status.turns_running} running, {status.turns_waiting} waiting",
        _undelivered(status),
        table(("SERVICE", "STATE", where, ""), rows),
    )
    failing = any(s.state == "down" for s in services) or any(c.problem for c in status.chats or [])
    return exits.FAILED if failing else exits.OK


def chat_lines(services: list[api.ChatService]) -> list[str]:
    def line(service: api.ChatService) -> str:
        heard = f"; last heard {when(service.heard)}" if service.heard and service.problem else ""
        detail = f" ({said}{heard})" if (said := service.problem or service.address) else ""
        return visible(f"{service.name}: {service.state}{detail}")

    return list(map(line, services))


def _undelivered(status: api.Status) -> str:
    if not (status.reports_waiting or status.reports_failed):
        return ""
    counts = f"{status.reports_waiting} waiting, {status.reports_failed} failed"
    return f"undelivered reports: {counts}; see `zino-cli outbox`\n"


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
        sanitize(f"\n{model.alias}: {remark}")
        for model in models
        for remark in filter(None, [model.problem, *model.warnings])
    )
    header = ("ALIAS", "PROVIDER", "MODEL", "PROFILE", "TOOLS", "WINDOW", "$/M IN, OUT")
    said = table((*header, "HEALTH", "FALLBACK"), map(_model_row, models))
    show(options.json, vars(listed) | {"models": models}, said, *remarks)
    return exits.OK


def usage_command(parser: Parser) -> None:
    add = parser.add
    add("--by", action="append", choices=_GROUPS, help="repeat to combine (default: all four)")
    add("--days", type=int, metavar="N", help="how far back (default: 30)")
    options = parser.parse()
    groups = options.by or _GROUPS
    report: api.UsageReport = call(options.socket, "usage.report", by=groups, days=options.days)
    rows = [[*(getattr(row, by) or "-" for by in groups), *_figures(row)] for row in report.rows]
    rows.append(["total", *[""] * (len(groups) - 1), *_figures(report.total)])
    header = [*map(str.upper, groups), "CALLS", "INPUT", "CACHED", "OUTPUT", "COST", ""]
    show(options.json, report, table(header, rows), *cost_advice(report))


def audit_command(parser: Parser) -> None:
    parser.add_channel_option("only this channel's records")
    parser.add("--turn", metavar="ID", help="only this turn's records")
    parser.add("--limit", type=int, metavar="N", help="how many of the latest (default: 50)")
    parser.add_user()
    options, action, _ = parser.parse_action(list="", verify="")
    if action == "verify":
        done: api.Verified = call(options.socket, "audit.verify", patience=None)
        said = f"{done.records:,} records are intact; the last hash is {done.hash}"
        show(options.json, done, said)
    else:
        which = {"channel_id": options.channel, "turn_id": options.turn, "user": options.user}
        listed: api.AuditRecords = call(options.socket, "audit.list", limit=options.limit, **which)
        header = ("NO", "TIME", *(name.removesuffix("_id").upper() for name in _COLUMNS), "SUBJECT")
        show(options.json, listed, table(header, map(_audit_row, listed.records)))


def _model_row(model: api.RouteStatus) -> list[object]:
    price = "unknown"
    if prices := model.prices:
        source = _SOURCES.get(model.prices_from, f" ({model.prices_from})")
        price = f"{prices.input:g}, {prices.output:g}{source}"
    route = (model.alias, model.provider, model.model, model.profile, model.tool_mode)
    return [*route, model.context_tokens, price, model.health, ", ".join(model.fallback)]


def _figures(row: api.Spending) -> list[str]:
    counts = (row.calls, row.input_tokens, row.cached_tokens, row.output_tokens)
    return [*(f"{count:,}" for count in counts), cost(row) or "-", "estimated" * row.estimated]


def _audit_row(record: api.AuditRecord) -> list[object]:
    reason = f" ({_clipped(record.reason)})" if record.reason else ""
    cells = (_clipped(getattr(record, column) or "-") for column in _COLUMNS)
    return [record.number, when(record.time), *cells, _clipped(record.subject) + reason]


def _clipped(text: str) -> str:
    return clipped(text, _CELL_LETTERS)
