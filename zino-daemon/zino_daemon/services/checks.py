"""What only the running services can tell `zino-cli doctor`."""

import asyncio
import contextlib

from zino_common import ops
from zino_common.api import MCP_LIST, MODELS, Check
from zino_common.errors import ZinoError
from zino_common.prompt.parts import Exchange, Prompt
from zino_common.service.link import Link
from zino_common.storage import space
from zino_common.wire.operation import Nothing, Ticket

from .registry import Services


async def run(services: Services, ticket: Ticket) -> list[Check]:
    links = services.links
    checks = list(await asyncio.gather(*map(_service, links.values())))
    checks += space.checks(services.settings.state_dir)
    if "mem" in links and links["mem"].connected:
        checks += (await links["mem"].call(ops.CHECK_STORE, Nothing(), ticket)).checks
    if "exc" in links and links["exc"].connected:
        checks += (await links["exc"].call(ops.CHECK_TOOLS, Nothing(), ticket)).checks
    if links["rtr"].connected:
        checks += [await _model(links["rtr"], alias, ticket) for alias in services.settings.models]
        checks += await _prices(links["rtr"], ticket)
    return checks


async def configuration(services: Services, ticket: Ticket) -> list[Check]:
    """As `zino-cli config check`, but knowing the tools that each MCP server has."""
    served = None
    if "exc" in services.links and services.settings.policy.rules:
        with contextlib.suppress(ZinoError):  # `run` names a zino-exc that is down.
            servers = (await services.links["exc"].call(MCP_LIST, Nothing(), ticket)).servers
            served = {s.name: [tool.name for tool in s.tools] for s in servers if not s.problem}
    doubts = await services.doubts(served)
    return [Check.warn("configuration", doubt.detail, doubt.fix) for doubt in doubts]


async def _service(link: Link) -> Check:
    try:
        health = await link.call(ops.HEALTH, Nothing())
    except ZinoError as error:
        fix = f"sudo systemctl restart {link.program}.socket; journalctl -u {link.program}"
        if link.address:
            fix = f"sudo zino-cli config check; and at {link.address}: journalctl -u {link.program}"
        return Check(link.program, False, error.message, fix)
    where = f" at {link.address}" if link.address else ""
    return Check(link.program, True, f"version {health.version} answers{where}")


async def _model(router: Link, alias: str, ticket: Ticket) -> Check:
    """One token proves the address, the key and the model's name."""
    try:
        if alias == ops.EMBEDDING:
            await router.call(ops.EMBED, ops.Embed(["OK"]), ticket)
        else:
            await _first_token(router, alias, ticket)
    except ZinoError as error:
        fix = f"correct models.{alias} (zino-cli config show), or run: sudo zino-cli setup"
        return Check(f"model {alias}", False, error.message, fix)
    return Check(f"model {alias}", True, "answers")


async def _prices(router: Link, ticket: Ticket) -> list[Check]:
    """Warnings, not failures: such a model works. Trying it has let zino-rtr look its price up."""
    try:
        routes = (await router.call(MODELS, Nothing(), ticket)).models
    except ZinoError:
        return []  # The checks of the models name a zino-rtr that is down.
    return [
        Check.warn(
            f"price {route.alias}",
            f"{route.model} has no known price, so unless its provider reports the cost, "
            "limits.turn_cost and limits.day_cost don't count its calls, only the token limits",
            f"set models.{route.alias}.prices to {{input: N, output: N}}, for a million tokens; "
            "0 for a free model",
        )
        for route in routes
        if route.prices is None
    ]


async def _first_token(router: Link, alias: str, ticket: Ticket) -> None:
    choice = ops.ModelChoice(alias, fallback=False)
    wanted = ops.Generate(choice, Prompt([], [], [Exchange("Say OK.")]))
    async with router.stream(ops.GENERATE, wanted, ticket) as stream:
        async for event in stream:
            if not isinstance(event, ops.Begun):
                return
        await stream.result()
