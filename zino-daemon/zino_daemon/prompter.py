"""Asks the services for the parts of a turn's prompt, and again when it proves too long."""

import asyncio
from dataclasses import replace

from zino_common import api, ops, tokens
from zino_common.operation import A, Nothing, Op, R, Ticket
from zino_common.prompt import Exchange, Prompt, Tool
from zino_common.settings import Prices

from .authority.callers import Caller
from .builtin_tools import builtin_tools
from .journal import Entry
from .link import Link

MAX_SHRINKS = 3


class Prompter:
    prices: Prices | None
    _window: int
    _front: Prompt
    _steps_in_front: int

    def __init__(
        self, links: dict[str, Link], ticket: Ticket, entry: Entry, caller: Caller
    ) -> None:
        self._links = links
        self._ticket = ticket
        self._entry = entry
        self._caller = caller
        self._remembers = "mem" in links and ticket.channel is not None
        self._shrinks = 0

    @property
    def tools(self) -> list[Tool]:
        return self._front.tools

    @property
    def result_bytes(self) -> int:
        """One result may fill a quarter of the window."""
        return self._window * tokens.BYTES_PER_TOKEN // 4

    def prompt(self) -> Prompt:
        """What was gathered, and the steps since."""
        *earlier, current = self._front.exchanges
        steps = current.steps + self._entry.record.steps[self._steps_in_front :]
        return replace(self._front, exchanges=[*earlier, replace(current, steps=steps)])

    def size(self) -> int:
        """Of the prompt, in tokens."""
        system = sum(tokens.estimate(section.text) for section in self._front.sections)
        exchanges = self.prompt().exchanges
        return system + sum(
            tokens.of_exchange(e.message, e.steps, len(e.images)) for e in exchanges
        )

    async def shrink(self) -> bool:
        """Whether there is now a smaller prompt to try."""
        refused = self.prompt()
        self._shrinks = 0 if self._steps_in_front < len(self._entry.record.steps) else self._shrinks
        while self._shrinks < MAX_SHRINKS:
            self._shrinks += 1
            await self.gather()
            if len(repr(self.prompt())) < len(repr(refused)):
                return True
        return False

    async def gather(self) -> None:
        record = self._entry.record
        facts, catalogue, notes = await asyncio.gather(
            self._ask("rtr", ops.MODEL_FACTS, self._entry.model), self._catalogue(), self._notes()
        )
        if "sys" not in self._links and facts.tool_mode != "native":
            catalogue = ops.Catalogue()  # Nothing would tell the model how to call them.
        self.prices = facts.prices
        self._window = self._next_window(facts.context_tokens)
        self._steps_in_front = len(record.steps)
        for_sys = ops.BuildSystem(facts.context_tokens, catalogue, notes)
        squeeze = self._shrinks > 0
        for_ctx = ops.BuildContext(self._window, catalogue.tools, record, self._remembers, squeeze)
        bare = ops.Context([Exchange(record.message, list(record.steps), record.images)])
        system, context = await asyncio.gather(
            self._ask("sys", ops.BUILD_SYSTEM, for_sys, ops.System([])),
            self._ask("ctx", ops.BUILD_CONTEXT, for_ctx, bare),
        )
        self._front = Prompt(system.sections, catalogue.tools, context.exchanges)

    def _next_window(self, told: int) -> int:
        """After a refusal, no more than the prompt that was refused: our count can be far out."""
        if not self._shrinks:
            return told
        refused = sum(tokens.of_exchange(e.message, e.steps) for e in self.prompt().exchanges)
        return min(told, self._window * 2 // 3, refused)

    async def _ask(self, service: str, op: Op[A, R], arguments: A, absent: R | None = None) -> R:
        if service not in self._links and absent is not None:
            return absent
        return await self._links[service].call(op, arguments, self._ticket)

    async def _catalogue(self) -> ops.Catalogue:
        if "agr" not in self._links:
            return ops.Catalogue()
        catalogue = await self._ask("exc", ops.CATALOGUE, Nothing(), ops.Catalogue())
        builtin = [t for t in builtin_tools() if t.service != "mem" or self._remembers]
        names = {tool.name for tool in builtin}
        own = [replace(t, service="exc") for t in catalogue.tools if t.name not in names]
        offered = [t for t in own + builtin if not t.groups or self._caller.in_any(t.groups)]
        return replace(catalogue, tools=offered)

    async def _notes(self) -> list[str]:
        if not self._remembers or "sys" not in self._links:
            return []
        wanted = api.InProject(project=self._ticket.project)
        return (await self._ask("mem", api.NOTE_LIST, wanted)).notes
