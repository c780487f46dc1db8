"""Shows the prompt that a message would get, and changes nothing."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from zino_common import api, ops
from zino_common.wire.operation import Nothing, Ticket

from ...authority.role_scope import Part
from ...journal import Entry
from ...turn.intake import prepare
from ...turn.prompt import Prompter
from .asked import Asked, Table


async def preview(asked: Asked, wanted: api.Preview) -> api.Previewed:
    fields = {name: value for name, value in vars(wanted).items() if name != "user"}
    async with dry_run(asked, api.Ask(**fields)) as (prompter, entry, ticket):
        await prompter.fit()
        rendered = await asked.parts.services.links["rtr"].call(
            ops.RENDER, ops.Generate(entry.model, prompter.prompt()), ticket
        )
    return api.Previewed(prompter.window, prompter.parts(), rendered.request)


@asynccontextmanager
async def dry_run(asked: Asked, ask: api.Ask) -> AsyncIterator[tuple[Prompter, Entry, Ticket]]:
    """Gathers the parts of the prompt for a message that is not sent."""
    entry = prepare(asked.parts.services.settings, asked.subject, ask)
    links = asked.parts.services.links
    async with asked.parts.tickets.issue(entry.ticket) as ticket:
        if "mem" in links and ticket.channel:
            view = await links["mem"].call(ops.VIEW, Nothing(), ticket)
            entry.ticket = replace(entry.ticket, project=view.project or ticket.project)
            entry.agent = entry.agent or view.agent
        part = Part(links, asked.subject, ticket)
        await part.take(entry, asked.parts.services.settings)
    async with asked.parts.tickets.issue(entry.ticket) as ticket:
        prompter = Prompter(asked.parts.services, links, ticket, entry, part, dry=True)
        await prompter.gather()
        yield prompter, entry, ticket


TABLE: Table = {api.PREVIEW: preview}
