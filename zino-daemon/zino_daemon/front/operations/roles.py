"""The agents and skills that a user has."""

from dataclasses import replace

from zino_common import api

from .asked import Asked, Table


async def listing(asked: Asked, wanted: api.ListRoles) -> api.Roles:
    link = asked.parts.services.require("sys")
    async with asked.parts.tickets.issue(replace(asked.ticket(), bundles=wanted.bundles)) as ticket:
        found = await link.call(api.ROLE_LIST, wanted, ticket)
    if wanted.kind == "agent":
        found.roles = [role for role in found.roles if asked.reach.has_agent(role.name)]
        found.skipped = [role for role in found.skipped if asked.reach.has_agent(role.name)]
    return found


TABLE: Table = {api.ROLE_LIST: listing}
