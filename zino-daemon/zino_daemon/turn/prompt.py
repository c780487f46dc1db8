"""Asks the services for the parts of a turn's prompt, and again when it has grown too long."""

import asyncio
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from zino_common import api, ops
from zino_common.policy.host_access import LOOKING, switched_off
from zino_common.prompt import declarable, image_room, tokens
from zino_common.prompt.parts import Exchange, Intent, Prompt, Section, Tool
from zino_common.prompt.record import Result
from zino_common.service.link import Link
from zino_common.wire.operation import A, Nothing, Op, R, Ticket

from ..authority.role_scope import Part
from ..builtin_tools import builtin_tools
from ..journal import Entry
from . import client_tools

if TYPE_CHECKING:
    from ..services.registry import Services

MAX_SHRINKS = 3
FULL, AFTER_FITTING = 0.85, 0.65
"""Shares of the window. The gap makes fitting rare, as each time costs the server its cache."""
SMALL_RESULT_BYTES = 4000
"""A small model loses its way in more, and on a CPU needs a minute to read this much."""


class Prompter:
    facts: ops.ModelFacts
    extension_points: list[str]
    _tools: list[Tool]

    def __init__(
        self,
        services: "Services",
        links: dict[str, Link],
        ticket: Ticket,
        entry: Entry,
        part: Part,
        *,
        dry: bool = False,
    ) -> None:
        self._in_exc: list[Tool] = []
        self._services = services
        self._links = links
        self._ticket = ticket
        self._entry = entry
        self._part = part
        self._dry = dry
        self._remembers = "mem" in links and ticket.channel is not None
        self.system = ops.System([])
        self._context = _message_alone(entry)
        self._steps_in_context = self._past_size = 0
        self._shrinks = 0
        self._accepted: int | None = None
        """After a refusal, the most that we dare send: our count can be far out."""

    @property
    def tools(self) -> list[Tool]:
        return self._tools

    @property
    def stand_ins(self) -> dict[str, Tool]:
        """The host tools that exc runs for this caller once the client has gone."""
        return {tool.name: tool for tool in self._part.offered(self._in_exc, self._entry)}

    @property
    def recalled_outside(self) -> bool:
        return self._context.outside

    @property
    def result_bytes(self) -> int:
        """One result may fill a quarter of the window."""
        share = self._usable * tokens.BYTES_PER_TOKEN // 4
        return min(share, SMALL_RESULT_BYTES) if self.facts.profile == "small" else share

    @property
    def window(self) -> int:
        return self.facts.context_tokens

    @property
    def in_folder(self) -> bool:
        return bool(self._part.lent and self._part.lent.environment is not None)

    @property
    def intent(self) -> Intent | None:
        return self._context.intent

    @property
    def _usable(self) -> int:
        return min(self.window, self._accepted or self.window)

    def prompt(self) -> Prompt:
        exchanges = [*self._context.exchanges[:-1], self._current()]
        return Prompt(self.system.sections, self._offered(), exchanges)

    def _offered(self) -> list[Tool]:
        # What is declared for native calls must not depend on the messages.
        described = [] if self.facts.tool_mode == "native" else self._context.described
        tools = [s.as_tool(core=s.core or s.name in described) for s in self.system.shortcuts]
        return tools or self._tools

    def past(self) -> list[Exchange]:
        *earlier, current = self._context.exchanges[self._context.examples :]
        return [
            replace(each, images=[], steps=image_room.without_images(each.steps))
            for each in (*earlier, replace(current, steps=[]))
        ]

    def front(self, cache: str | None) -> Prompt | None:
        """What a side call can begin with, so that this cache keeps the front of the turn's."""
        if not (cache and self.system.sections and cache == self.facts.cache):
            return None
        native = self.facts.tool_mode == "native"
        return Prompt(self.system.sections, self._offered() if native else [], [])

    def _current(self) -> Exchange:
        """The turn in hand as zino-ctx last showed it, and the steps since."""
        shown = self._context.exchanges[-1]
        return replace(
            shown, steps=shown.steps + self._entry.record.steps[self._steps_in_context :]
        )

    def size(self) -> int:
        """Of the prompt, in tokens."""
        return self._system_size() + self._past_size + tokens.in_prompt(self._current())

    def _system_size(self) -> int:
        return sum(part.tokens for part in self._system_parts())

    def _system_parts(self) -> list[api.PromptPart]:
        native = self.facts.tool_mode == "native"
        sections = (each for each in self.system.sections if not (native and each.tags_only))
        parts = [api.PromptPart(each.name, tokens.estimate(each.text)) for each in sections]
        if native and (tools := self._offered()):
            parts.insert(0, api.PromptPart("tools", declarable.size(tools, self.window)))
        return parts

    def parts(self) -> list[api.PromptPart]:
        return self._system_parts() + self._context.parts

    def _fit_images(self) -> None:
        """What the record has let go of leaves the context, and earlier turns make room."""
        steps, (*earlier, shown) = self._entry.record.steps, self._context.exchanges
        kept = {step.call_id for step in steps if isinstance(step, Result) and step.images}
        shown.steps = [
            image_room.keeping(step, [], image_room.GONE)
            if isinstance(step, Result) and step.call_id not in kept
            else step
            for step in shown.steps
        ]
        if kept and (past := image_room.fitted([*earlier, self._current()])[:-1]) != earlier:
            self._context.exchanges[:-1] = past
            self._past_size = sum(map(tokens.in_prompt, past))

    async def fit(self) -> None:
        self._fit_images()
        if self.size() > self._usable * FULL:
            await self._build_context(
                self._tools, int(self._usable * AFTER_FITTING) - self._system_size()
            )

    async def shrink(self) -> bool:
        """The model has refused the prompt as too long. Returns whether there is a smaller one."""
        refused = self.size()
        if self._steps_in_context < len(self._entry.record.steps):
            self._shrinks = 0
        while self._shrinks < MAX_SHRINKS:
            self._shrinks += 1
            self._accepted = min(self._usable, refused) * 3 // 4
            await self.gather()
            await self.fit()
            if self.size() < refused:
                return True
        return False

    async def gather(self) -> None:
        opened, self._part.opened = self._part.opened, None
        asking = self._ask("rtr", ops.MODEL_FACTS, self._entry.model), self._catalogue()
        if opened:
            (facts, catalogue), soft = await asyncio.gather(*asking), opened.soft
        else:
            facts, catalogue, soft = await asyncio.gather(*asking, self._soft())
        self.extension_points = catalogue.extension_points
        if "sys" not in self._links and facts.tool_mode != "native":
            catalogue = ops.Catalogue()  # Nothing would tell the model how to call them.
        self.facts, self._tools = facts, catalogue.tools
        role = replace(self._part.role, skills=self._part.skills)
        for_sys = ops.BuildSystem(
            self.window, catalogue, soft, self._entry.instructions, role, facts.profile
        )
        bare = ops.System([Section("personality", role.body)] if role.body else [])
        system = self._ask("sys", ops.BUILD_SYSTEM, for_sys, bare)
        view = opened.view if opened else None
        if facts.profile == "small" or facts.cache:  # zino-ctx needs the shortcuts, or the front.
            self.system = await system
            await self._build_context(self._tools, view=view)
        else:
            self.system, _ = await asyncio.gather(
                system, self._build_context(self._tools, view=view)
            )

    async def restate(self) -> None:
        """The record's message has grown, which changes nothing but the context."""
        self._context = _message_alone(self._entry)
        self._steps_in_context = self._past_size = 0
        await self._build_context(self._tools)

    async def _build_context(
        self, tools: list[Tool], room: int | None = None, view: ops.View | None = None
    ) -> None:
        if "ctx" in self._links:
            current, count = self._current(), len(self._entry.record.steps)
            turn = replace(self._entry.record, steps=current.steps)
            wanted = ops.BuildContext(
                self.window, tools, turn, self._remembers, current.progress, room, self._dry
            )
            wanted.examples, wanted.view = self._part.role.examples, view
            wanted.profile, wanted.shortcuts = self.facts.profile, self.system.shortcuts
            wanted.in_folder = self.in_folder
            self._context = await self._ask("ctx", ops.BUILD_CONTEXT, wanted)
            self._steps_in_context = count
            self._past_size = sum(map(tokens.in_prompt, self._context.exchanges[:-1]))

    async def _ask(self, service: str, op: Op[A, R], arguments: A, absent: R | None = None) -> R:
        if service not in self._links and absent is not None:
            return absent
        return await self._links[service].call(op, arguments, self._ticket)

    async def _catalogue(self) -> ops.Catalogue:
        if "agr" not in self._links:
            return ops.Catalogue()
        catalogue = await self._ask("exc", ops.CATALOGUE, Nothing(), ops.Catalogue())
        lent = self._part.lent or api.Lent()
        if lent.environment is not None:
            catalogue = replace(catalogue, tools=[], environment=lent.environment)
        others = [*map(client_tools.as_tool, lent.tools), *builtin_tools()]
        off = switched_off(self._services.settings.policy.host)
        taken = {tool.name for tool in others} | set(off)
        own = [_in_exc(tool) for tool in catalogue.tools if tool.name not in taken]
        self._in_exc = own
        wanted = set(lent.host) - taken
        host = {t.name: t for t in self._services.host_tools if t.name in wanted}
        own = [tool for tool in own if tool.name not in host] + list(host.values())
        return replace(catalogue, tools=self._part.offered(own + others, self._entry))

    async def _soft(self) -> ops.Soft:
        """Notes and rules are the project's, so they hold with or without a channel."""
        if "sys" not in self._links:
            return ops.Soft()
        return await self._ask("mem", ops.SOFT, Nothing(), ops.Soft())


def _message_alone(entry: Entry) -> ops.Context:
    return ops.Context([Exchange(entry.record.message, [], entry.record.images)])


@lru_cache(maxsize=256)
def _in_exc(tool: Tool) -> Tool:
    # There a host tool sees less, which doesn't earn it a place in every prompt.
    return replace(tool, service="exc", core=tool.core and tool.name not in LOOKING)
