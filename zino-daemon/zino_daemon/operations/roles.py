"""The agents and skills that a user has."""

from dataclasses import replace

from zino_common import api

from .asked import Asked, Table


async def listing(asked: Asked, wanted: api.ListRoles) -> api.Roles:
    link = asked.parts.services.require("sys")
    async with asked.parts.tickets.issue(replace(asked.ticket(), bundles=wanted.bundles)) as ticket:
        return await link.call(api.ROLE_LIST, wanted, ticket)


TABLE: Table = {api.ROLE_LIST: listing}
