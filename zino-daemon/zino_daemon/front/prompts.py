"""Prompts that are built and not sent: a preview, and a channel's export for fine-tuning."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from zino_common import api, ops
from zino_common.prompt.record import Turn, is_bare
from zino_common.wire.operation import Nothing, Ticket

from ..authority.role_scope import RoleScope
from ..history.backlog import Backlog
from ..services.registry import Services
from ..turn.intake import new_entry
from ..turn.prompt import TurnPrompt
from .operation import Client, serves

_PAGE = 100


@dataclass
class PromptOperations:
    services: Services
    backlog: Backlog

    @serves(api.PREVIEW)
    async def preview(self, client: Client, wanted: api.Preview) -> api.Previewed:
        fields = {name: value for name, value in vars(wanted).items() if name != "user"}
        async with self._dry_run(client, api.Ask(**fields)) as (prompt, ticket):
            await prompt.build_context()
            generate = prompt.for_model(ops.Continue())
            rendered = await self.services.require("rtr").call(ops.RENDER, generate, ticket)
        parts = [api.PromptPart(*each) for each in prompt.front.sizes.items()]
        window = prompt.facts.context_tokens
        return api.Previewed(window, parts + prompt.context.parts, rendered)

    @serves(api.EXPORT)
    async def export(self, client: Client, wanted: api.ExportChannel) -> api.Exported:
        past, links = await self._every_turn(client.ticket(wanted)), self.services.links
        past = [turn for turn in past if not is_bare(turn.steps, turn.stop_reason)]
        fields = {k: value for k, value in vars(wanted).items() if k not in ("user", "tool_mode")}
        async with self._dry_run(client, api.Ask(message="…", **fields)) as (prompt, ticket):
            facts, system, described = prompt.facts, prompt.system, list[str]()
            if "ctx" in links:
                bare = [Turn(turn.turn_id, turn.time, turn.message) for turn in past]
                replay = ops.Replay(bare, facts.profile, system.shortcuts)
                shown = await links["ctx"].call(ops.REPLAY, replay, ticket)
                for turn, message in zip(past, shown.messages, strict=True):
                    turn.message = message
                described = shown.described
            mode = wanted.tool_mode or ("native" if facts.tool_mode == "native" else "turns")
            front = (system.sections, prompt.offered.tools, system.shortcuts, described)
            example = ops.RenderExample(*front, past, mode, facts.context_tokens)
            return await links["rtr"].call(ops.RENDER_EXAMPLE, example, ticket)

    @asynccontextmanager
    async def _dry_run(
        self, client: Client, ask: api.Ask
    ) -> AsyncIterator[tuple[TurnPrompt, Ticket]]:
        entry = new_entry(self.services, client.subject, ask)
        scope = RoleScope(self.services, client.subject, entry.ticket)
        self.services.wake()
        if scope.has_history:
            await self.backlog.store(entry.ticket)
            view = await self.services.call("mem", ops.VIEW, Nothing(), entry.ticket)
            entry.ticket = replace(entry.ticket, project=view.project or entry.ticket.project)
            entry.agent = entry.agent or view.agent
        await scope.take(entry)
        async with self.services.tickets.issue(entry.ticket) as ticket:
            await (prompt := TurnPrompt(scope, entry, ticket, dry=True)).gather()
            yield prompt, ticket

    async def _every_turn(self, of: Ticket) -> list[api.PastTurn]:
        page, turns = api.ListHistory(str(of.channel), _PAGE, from_start=True), list[api.PastTurn]()
        await self.backlog.store(of)
        while True:
            before = len(turns)
            await self.services.call("mem", api.HISTORY, page, of, turns.append)
            if len(turns) - before < _PAGE:
                return turns
            page.after = turns[-1].turn_id
