"""Shows the prompt that a message would get, and changes nothing."""

from dataclasses import replace

from zino_common import api, ops
from zino_common.operation import Nothing

from ..intake import prepare
from ..part import Part
from ..prompter import Prompter
from .asked import Asked, Table


async def preview(asked: Asked, wanted: api.Preview) -> api.Previewed:
    fields = {name: value for name, value in vars(wanted).items() if name != "user"}
    entry = prepare(asked.parts.services.settings, asked.subject, api.Ask(**fields))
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
        await prompter.fit()
        rendered = await links["rtr"].call(
            ops.RENDER, ops.Generate(entry.model, prompter.prompt()), ticket
        )
    return api.Previewed(prompter.window, prompter.parts(), rendered.request)


TABLE: Table = {api.PREVIEW: preview}
