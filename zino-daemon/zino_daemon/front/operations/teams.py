"""Teams, and steering a running turn."""

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.wire.operation import Nothing

from ...family.roster import Roster
from .asked import Asked, Table


async def show(asked: Asked, wanted: api.InChannel) -> api.TeamState:
    ticket = asked.ticket(wanted)
    roster = Roster(asked.parts.database, ticket)
    members = await roster.members()
    for turn in asked.turns.open:
        its = turn.entry.ticket
        if turn.running and (its.owner, its.channel) == (ticket.owner, ticket.channel):
            for name in turn.running.team.busy.keys() & members.keys():
                members[name].busy = True
    return api.TeamState(list(members.values()), await roster.tasks())


async def disband(asked: Asked, wanted: api.InChannel) -> Nothing:
    async with asked.turns.between_turns(ticket := asked.ticket(wanted)):
        await Roster(asked.parts.database, ticket).disband()
    return Nothing()


async def steer(asked: Asked, wanted: api.Steer) -> api.Steered:
    if not (wanted.turn_id or wanted.channel_id):
        raise ZinoError("bad_request", "give a turn_id or a channel_id")
    for turn in asked.turns.open:
        ticket, running = turn.entry.ticket, turn.running
        named = wanted.turn_id in (None, ticket.turn_id)
        named = named and wanted.channel_id in (None, ticket.channel)
        own = ticket.user == asked.subject.user and asked.reach.has_turn(turn.entry)
        if named and own and running and running.conversation.listening:
            asked.reach.check_steering(running.root.entry)
            if asked.caller.token and asked.caller.uid == 0 and not ticket.token:
                raise ZinoError("forbidden", "that turn has root's rights, which no token carries")
            await asked.parts.mail.post(running.conversation.boxes[0], "user", wanted.text)
            return api.Steered(running.record.turn_id)
    raise ZinoError("not_found", "no such turn of yours is running; send a message instead")


TABLE: Table = {api.TEAM: show, api.DISBAND: disband, api.STEER: steer}
