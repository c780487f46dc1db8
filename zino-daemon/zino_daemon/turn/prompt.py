"""A turn's prompt. The services make its parts, and the daemon puts the record behind them."""

from dataclasses import replace

from zino_common import api, ops
from zino_common.policy import tool_files
from zino_common.prompt import declarable, image_room, tokens
from zino_common.prompt.parts import Exchange, Prompt, Section, Tool
from zino_common.wire.operation import Nothing, Ticket

from ..authority.role_scope import RoleScope
from ..journal import Entry

MAX_SHRINKS = 3
SMALL_RESULT_BYTES = 4000
"""A small model loses its way in more, and on a CPU needs a minute to read this much."""


class TurnPrompt:
    # From `gather`:
    facts: ops.ModelFacts
    catalogue: ops.Catalogue
    """With the tools that this turn is offered, wherever they run."""
    system: ops.System
    system_sizes: dict[str, int]

    def __init__(self, scope: RoleScope, entry: Entry, ticket: Ticket, *, dry: bool) -> None:
        self.context = ops.Context([])
        self.in_exc: list[Tool] = []
        """With the host tools as zino-exc runs them, once the client has gone."""
        self.in_folder = bool(scope.lent and scope.lent.environment is not None)
        self._scope = scope
        self._links = scope.links
        self._entry = entry
        self._ticket = ticket
        self._dry = dry
        self._steps_in_context = self._shrinks = 0
        self._usable: int | None = None
        """After a refusal, the most that we dare send: our count can be far out."""

    async def gather(self, soft: ops.Soft | None = None) -> None:
        """The front. In a warm turn, all of it comes from the cache."""
        links, ticket, entry, scope = self._links, self._ticket, self._entry, self._scope
        self.facts = facts = await links["rtr"].cached(ops.MODEL_FACTS, entry.model, ticket)
        self.catalogue = await self._catalogue()
        native, role = facts.tool_mode == "native", replace(scope.role, skills=scope.lineage.skills)
        if "sys" in links:
            if soft is None and "mem" in links:  # Notes and rules hold without a channel too.
                soft = await links["mem"].call(ops.SOFT, Nothing(), ticket)
            inputs = (self.catalogue, soft or ops.Soft(), entry.instructions, role, facts.profile)
            wanted = ops.BuildSystem(facts.context_tokens, *inputs)
            self.system = await scope.services.ask_sys(
                links["sys"], ops.BUILD_SYSTEM, wanted, ticket
            )
        else:
            self.system = ops.System([Section("personality", role.body)] if role.body else [])
            if not native:  # Nothing would tell the model how to call them.
                self.catalogue = replace(self.catalogue, tools=[])
        declared = self._declared() if native else None
        sections = self.system.sections
        self.system_sizes = declarable.system_sizes(sections, declared, facts.context_tokens)

    async def build_context(
        self, channel: ops.OpenedChannel | None = None, *, outgrown: bool = False
    ) -> None:
        """History, memories and the turn in hand, fitted to the window by zino-ctx."""
        record, count = self._entry.record, len(self._entry.record.steps)
        if not self.context.exchanges:
            self.context = ops.Context([Exchange(record.message, [], record.images)])
        if "ctx" in self._links:
            current = self._current()
            wanted = ops.BuildContext(
                self.facts.context_tokens,
                self.catalogue.tools,
                replace(record, steps=current.steps),
                self._scope.has_history,
                current.progress,
                self._usable_tokens,
                sum(self.system_sizes.values()),
                outgrown,
                self._dry,
                self._scope.role.examples,
                channel,
                self.facts.profile,
                self.system.shortcuts,
                self.in_folder,
            )
            self.context = await self._links["ctx"].call(ops.BUILD_CONTEXT, wanted, self._ticket)
            self._steps_in_context = count

    async def fit(self) -> None:
        """Before each generation, as the record has grown."""
        context, steps = self.context, self._entry.record.steps
        if steps:
            *earlier, _ = context.exchanges
            context.exchanges = image_room.refitted(
                context.exchanges, steps, self._steps_in_context
            )
            if context.exchanges[:-1] != earlier:
                context.earlier_tokens = sum(map(tokens.in_prompt, context.exchanges[:-1]))
        if len(steps) > self._steps_in_context and context.limit and self.size() > context.limit:
            await self.build_context(outgrown=True)

    async def shrink(self) -> bool:
        """The model has refused the prompt as too long. Returns whether there is a smaller one."""
        refused = self.size()
        if self._steps_in_context < len(self._entry.record.steps):
            self._shrinks = 0
        while self._shrinks < MAX_SHRINKS:
            self._shrinks += 1
            self._usable = min(self._usable_tokens, refused) * 3 // 4
            await self.gather()
            await self.build_context()
            if self.size() < refused:
                return True
        return False

    def whole(self) -> Prompt:
        exchanges = [*self.context.exchanges[:-1], self._current()]
        return Prompt(self.system.sections, self._declared(), exchanges)

    def front(self, cache: str | None) -> Prompt | None:
        """What a side call can begin with, so that this cache keeps the front of the turn's."""
        if not (cache and self.system.sections and cache == self.facts.cache):
            return None
        native = self.facts.tool_mode == "native"
        return Prompt(self.system.sections, self._declared() if native else [], [])

    def past(self) -> list[Exchange]:
        *earlier, current = self.context.exchanges[self.context.examples :]
        return [
            replace(each, images=[], steps=image_room.without_images(each.steps))
            for each in (*earlier, replace(current, steps=[]))
        ]

    def size(self) -> int:
        """In tokens."""
        before = sum(self.system_sizes.values()) + self.context.earlier_tokens
        return before + tokens.in_prompt(self._current())

    @property
    def result_bytes(self) -> int:
        """One result may fill a quarter of the window."""
        share = self._usable_tokens * tokens.BYTES_PER_TOKEN // 4
        return min(share, SMALL_RESULT_BYTES) if self.facts.profile == "small" else share

    @property
    def _usable_tokens(self) -> int:
        return min(self.facts.context_tokens, self._usable or self.facts.context_tokens)

    def _current(self) -> Exchange:
        """The turn in hand as zino-ctx last showed it, and the steps since."""
        shown, since = (
            self.context.exchanges[-1],
            self._entry.record.steps[self._steps_in_context :],
        )
        return replace(shown, steps=shown.steps + since) if since else shown

    def _declared(self) -> list[Tool]:
        # What is declared for native calls must not depend on the messages.
        described = [] if self.facts.tool_mode == "native" else self.context.described
        tools = [s.as_tool(core=s.core or s.name in described) for s in self.system.shortcuts]
        return tools or self.catalogue.tools

    async def _catalogue(self) -> ops.Catalogue:
        catalogue, services = ops.Catalogue(), self._scope.services
        if "agr" not in self._links:
            return catalogue
        if "exc" in self._links:
            catalogue = await self._links["exc"].cached(ops.CATALOGUE, Nothing(), self._ticket)
        lent = self._scope.lent or api.Lent()
        if lent.environment is not None:
            catalogue = replace(catalogue, tools=[], environment=lent.environment)
        self.in_exc, tools = tool_files.joined(
            catalogue.tools, lent, services.host_tools, services.settings.policy
        )
        return replace(catalogue, tools=self._scope.offered(tools, self._entry))
