"""A turn's prompt. The services make its parts, and the daemon puts the record behind them."""

from dataclasses import replace

from zino_common import api, ops
from zino_common.policy import tool_files
from zino_common.prompt import image_budget, tokens
from zino_common.prompt.front import Front, System, Toolset, front_of
from zino_common.prompt.parts import Exchange, Prompt, Section, Tool
from zino_common.wire.operation import Nothing, Ticket
from zino_common.wire.packed import pack, unpack

from ..authority.role_scope import RoleScope
from ..entry import Entry

MAX_SHRINKS = 3
SMALL_RESULT_BYTES = 4000
"""A small model loses its way in more, and on a CPU needs a minute to read this much."""


class TurnPrompt:
    # From `gather`:
    facts: ops.ModelFacts
    offered: Toolset
    extension_points: list[str]
    system: System
    front: Front

    def __init__(self, scope: RoleScope, entry: Entry, ticket: Ticket, *, dry: bool) -> None:
        self.context = ops.Context(Exchange(""))
        self.in_exc: list[Tool] = []
        """With the host tools as zino-host or zino-exc runs them, once the client has gone."""
        self.in_folder = bool(scope.lent and scope.lent.environment is not None)
        self._scope = scope
        self._links = scope.links
        self._entry = entry
        self._ticket = ticket
        self._dry = dry
        self._steps_in_context = self._shrinks = 0
        self._usable: int | None = None
        """After a refusal, the most that we dare send: our count can be far out."""

    async def gather(self, notes: ops.NotesAndRules | None = None) -> None:
        """The front. In a warm turn, all of it comes from the cache."""
        links, ticket, entry, scope = self._links, self._ticket, self._entry, self._scope
        self.facts = facts = await links["rtr"].cached(ops.MODEL_FACTS, entry.model, ticket)
        catalogue = ops.Catalogue()
        if "agr" in links and "exc" in links:
            catalogue = await links["exc"].cached(ops.CATALOGUE, Nothing(), ticket)
        self.extension_points, lent = catalogue.extension_points, scope.lent or api.ClientTools()
        known = (
            [] if self.in_folder else scope.services.host_tools,
            scope.services.settings.policy,
            scope.on_host.listing,
        )
        self.in_exc, tools = tool_files.joined(
            [] if self.in_folder else catalogue.tools, lent, *known
        )
        # Without zino-sys, nothing would tell the model how to call them.
        callable_ = "agr" in links and ("sys" in links or facts.tool_mode == "native")
        self.offered = Toolset(scope.offered(tools, entry) if callable_ else [])
        # Its own `system` may have lost a text since the role was taken.
        role = replace(
            scope.role, skills=scope.lineage.skills, body=entry.system or scope.role.body
        )
        if "sys" in links:
            if notes is None and "mem" in links:  # Notes and rules hold without a channel too.
                notes = await links["mem"].call(ops.NOTES_AND_RULES, Nothing(), ticket)
            environment = catalogue.environment if lent.environment is None else lent.environment
            own = (notes or ops.NotesAndRules(), entry.instructions, role, facts.profile)
            wanted = ops.BuildSystem(facts.context_tokens, self.offered, environment, *own)
            self.system = await scope.services.ask_sys(
                links["sys"], ops.BUILD_SYSTEM, wanted, ticket
            )
        else:
            self.system = System([Section("personality", role.body)] if role.body else [])
        self._make_front()

    async def build_context(self, prefetched: bytes | None = None) -> None:
        """History, memories and the turn in hand, fitted to the window by zino-ctx."""
        record, count = self._entry.record, len(self._entry.record.steps)
        if "ctx" not in self._links:
            self.context = ops.Context(Exchange(record.message, [], record.images))
            return
        wanted = ops.BuildContext(
            self.facts.context_tokens,
            replace(record, steps=self._current().steps),
            self._scope.has_history and not self._entry.afresh,
            self.context.current.progress,
            self._usable_tokens,
            sum(self.front.sizes.values()),
            self.front.examples_size,
            self._dry,
            self._scope.role.examples,
            prefetched,
            self.facts.profile,
            self.system.shortcuts,
            self.in_folder,
        )
        self.context = await self._links["ctx"].call(ops.BUILD_CONTEXT, wanted, self._ticket)
        record.recalled = [memory.id for memory in self.context.recalled]
        record.recalled_since = self.context.recalled_since
        record.shown_since = self.context.shown_since
        self._steps_in_context = count
        self._make_front()

    async def renew(self) -> None:
        """From the stores and the record alone, since a text was erased from them."""
        self.context, self._steps_in_context = ops.Context(Exchange("")), 0
        await self.gather()
        await self.build_context()

    async def fit(self) -> None:
        """Before each generation, as the record has grown."""
        context, steps = self.context, self._entry.record.steps
        if image_budget.in_results(steps + context.current.steps):
            shown = [*self._earlier(), context.current]
            *earlier, context.current = image_budget.refitted(shown, steps, self._steps_in_context)
            context.earlier = pack(earlier)
            context.earlier_tokens = self.front.examples_size + sum(map(tokens.in_prompt, earlier))
        if len(steps) > self._steps_in_context and context.limit and self.size() > context.limit:
            await self.build_context()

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

    def for_model(self, form: ops.Continue) -> ops.Generate:
        own = (Prompt([], [], [self._current()]), form.must_call, form.prefill)
        return ops.Generate(self._entry.model, *own, self.front, self.context.earlier)

    def for_side_call(self, cache: str | None) -> Prompt | None:
        """What one can begin with, so that this cache keeps the front of the turn's prompt."""
        if not (cache and self.front.sections and cache == self.facts.cache):
            return None
        native = self.facts.tool_mode == "native"
        return Prompt(self.front.sections, self.front.tools if native else [], [])

    def past(self) -> list[Exchange]:
        shown = (*self._earlier()[self.context.examples :], replace(self.context.current, steps=[]))
        return [replace(e, images=[], steps=image_budget.without_images(e.steps)) for e in shown]

    def size(self) -> int:
        """In tokens."""
        before = sum(self.front.sizes.values()) + self.context.earlier_tokens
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
        shown, since = self.context.current, self._entry.record.steps[self._steps_in_context :]
        return replace(shown, steps=shown.steps + since) if since else shown

    def _earlier(self) -> list[Exchange]:
        return unpack(list[Exchange], self.context.earlier) if self.context.earlier else []

    def _make_front(self) -> None:
        model = (self.facts.context_tokens, self.facts.tool_mode == "native")
        self.front = front_of(self.system, self.offered, *model, tuple(self.context.described))
        if "ctx" not in self._links:
            self.front = replace(self.front, examples=[])
