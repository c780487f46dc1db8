"""An open turn: the states that it goes through, and its record as that grows.

    ACCEPTING -> QUEUED -> PREPARING -> STEPPING -> FINISHING -> ENDED

It never goes back. A cancel, a limit or a failure leads straight to FINISHING, and a request id
that has an outcome already, or the daemon's stop, straight to ENDED.
"""

import asyncio
import contextlib
import enum
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from functools import partial
from typing import Any, TypeVar

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.policy.accounts import Account, limits_for
from zino_common.policy.scopes import Rights
from zino_common.prompt import image_budget
from zino_common.prompt.record import Interjection, Result, Step, unanswered
from zino_common.roles.children import LEAD
from zino_common.service import logs
from zino_common.wire.operation import Ticket
from zino_common.wire.packed import pack

from ..authority.approvals import Approvals
from ..authority.authorizer import Authorizer, RunningCall
from ..authority.role_scope import RoleScope
from ..authority.spending import MeteredModel
from ..entry import Entry
from ..journal import Journal
from ..services.crash_loop import count_death
from ..services.registry import Services
from .client_tools import ToolClient
from .feed import Feed, StreamedReply
from .mail import Box, Mail
from .prompt import TurnPrompt
from .subagents import Children
from .team import Team

log = logging.getLogger(__name__)

T = TypeVar("T")

MAX_RECORD_BYTES = 10 * 1024 * 1024
"""A record must fit in one frame, with room for the step that takes it past this."""


class State(enum.IntEnum):
    ACCEPTING = enum.auto()
    """Its message is on its way to the disk."""
    QUEUED = enum.auto()
    """It waits for its channel, and for a slot."""
    PREPARING = enum.auto()
    """Its channel, role and prompt are gathered. From here on, it can be steered."""
    STEPPING = enum.auto()
    """The model replies and its calls run, again and again."""
    FINISHING = enum.auto()
    """It takes no more steps, and no more messages. Its end is recorded."""
    ENDED = enum.auto()


class OpenTurn:
    # From PREPARING on:
    scope: RoleScope
    ticket: Ticket
    prompt: TurnPrompt
    authorizer: Authorizer
    model: MeteredModel

    def __init__(
        self,
        services: Services,
        journal: Journal,
        approvals: Approvals,
        mail: Mail,
        entry: Entry,
        parent: "OpenTurn | None",
        submit: Callable[..., "OpenTurn"],
    ) -> None:
        self.state = State.ACCEPTING
        self.entry, self.record, self.parent = entry, entry.record, parent
        self.root: OpenTurn = parent.root if parent else self
        """The turn that the user started."""
        self.feed = Feed()
        self.reply = StreamedReply(self.feed)
        self.client = ToolClient(self.feed, self.record.turn_id, may_return=bool(entry.request_id))
        self.children = Children(entry, self.root.entry, self.feed, partial(submit, parent=self))
        self.team = Team(entry.ticket, self.children, mail)
        self.boxes = [self.root.team.box(self.record.turn_id)]
        """For what its user adds to it, and for what its team writes to it."""
        if not parent or entry.member:
            self.boxes.append(self.root.team.box(entry.member or LEAD))
        payer = parent.account if parent else None
        self.account: Account = Account(self.record.usage, parent=payer)
        self.limits = limits_for(services.settings.limits, entry.ticket.user)
        self.size = len(self.record.message.encode()) + image_budget.size(self.record.images)
        """Without the images of results, which make way as it grows."""
        self.size += _size(self.record.steps)
        self.calls: dict[str, RunningCall] = {}
        self.begun = {call.call_id for call in unanswered(self.record.steps)}
        """The calls that this daemon has begun, or an earlier one may have."""
        self.counted: set[str] = set()
        """The calls that `tool_calls` includes."""
        self.limit: str | None = None
        """The one that stopped it."""
        self.value: Any = None
        """Its answer as JSON, once that fits the entry's schema."""
        self.given: dict[str, api.Match] = {}
        """The memories that its model was shown, by id."""
        self.is_forwarded = False
        """Whether its client named its channel by a name that was forgotten."""
        self.rejoins: str | None = None
        """The earlier turn whose outcome is all that it is for."""
        self.returned: asyncio.Event | None = None
        """After a restart: whether its client has come back."""
        self.cancelled = False
        self.discard_mail = mail.discard
        self._services, self._journal = services, journal
        self._approvals, self._mail = approvals, mail
        self._work: asyncio.Task[None] | None = None
        self._lost_lease: ZinoError | None = None
        self._began: float | None = None
        self._last_crash_at = 0.0
        self._pending: list[asyncio.Task[None]] = []
        self._saving: asyncio.TimerHandle | asyncio.Task[None] | None = None

    def move_to(self, state: State) -> None:
        assert state >= self.state
        self.state = state
        if state is State.PREPARING:
            self._began = time.monotonic() - self.entry.seconds
        elif state >= State.FINISHING:
            self.team.stop()
        if state is State.ENDED:
            self._services.crash_loop.release(self.entry)
            self.save_within(None)

    def is_in(self, channel: Ticket) -> bool:
        own = self.entry.ticket
        return (own.owner, own.channel) == (channel.owner, channel.channel)

    def is_within(self, rights: Rights) -> bool:
        """To act on it. To read it, its channel is enough."""
        # A child works for its parent's agent, whatever its own.
        agent = None if self.parent else self.entry.agent or self.entry.ticket.agent
        return rights.has_channel(self.entry.ticket.channel) and rights.has_agent(agent)

    # What stops it early

    async def unless_cancelled(self, work: Coroutine[Any, Any, None]) -> ZinoError | None:
        """Returns why the work failed, if it did. What follows it is never interrupted."""
        self._work, own = asyncio.create_task(work), asyncio.current_task()
        if self.cancelled:
            self._work.cancel()
        try:
            await self._work
        except asyncio.CancelledError:
            if own and own.cancelling():  # The daemon is stopping.
                raise
            self.record.stop_reason = "cancelled"
            return self._lost_lease
        except Exception as error:
            return logs.explained(error, "the turn")
        return None

    def cancel(self) -> None:
        if self._work and not self.cancelled:
            self._work.cancel()
        self.cancelled = True

    def lose_lease(self) -> None:
        problem = "this host was out of touch for too long, and another has taken the channel over"
        kept = f"what the turn did is kept in the channel late-{self.record.turn_id}"
        self._lost_lease = ZinoError("busy", f"{problem}; {kept}")
        self.cancel()

    @contextlib.asynccontextmanager
    async def within_limits(self) -> AsyncIterator[None]:
        """A limit that is reached in the block stops the turn, and doesn't fail it."""
        self.save_within(self._save_seconds)
        try:
            async with asyncio.timeout(self.limits.turn_seconds - self.entry.seconds):
                yield
        except TimeoutError:
            self.limit = f"limits.turn_seconds ({self.limits.turn_seconds:,g})"
        except ZinoError as error:
            if error.code != "budget":
                raise
            self.limit = error.message
        if self.limit:
            self.record.stop_reason = "budget"

    # Crashes of services

    async def retry_on_crash(self, work: Callable[..., Awaitable[T]], *arguments: object) -> T:
        """Do `work` again, from the record, whenever a service ends under it."""
        while True:
            began = time.monotonic()
            try:
                return await work(*arguments)
            except ZinoError as error:
                await self.recover_from(error, began)

    async def recover_from(self, error: ZinoError, since: float) -> str:
        """Raises, unless a service's end caused the error and the turn may go on. Names it."""
        link = max(self._services.links.values(), key=lambda link: link.lost_at)
        if error.code != "unavailable" or link.lost_at < since:
            raise error
        if self._last_crash_at < since:  # Calls that ran side by side have met the same one.
            self._last_crash_at = time.monotonic()
            log.warning("%s ended during the turn", link.program)
            count_death(self.entry)
            await self.save()
        await self._services.crash_loop.admit(self.entry, link.program)
        return link.program

    def note_progress(self) -> None:
        self._services.crash_loop.note_progress(self.entry)
        if self.parent:
            self.parent.note_progress()

    # Its record

    def add(self, steps: list[Step]) -> None:
        """They are on disk after the next `save`."""
        entry, steps = self.entry, self.entry.cleaned(steps)
        if entry.questions or entry.held:
            settled = {step.call_id for step in steps if isinstance(step, Result)}
            entry.held = [call_id for call_id in entry.held if call_id not in settled]
            self._approvals.withdraw(entry, settled)
        self.size += _size(steps)
        steps, thinned = image_budget.make_room(self.record, steps, MAX_RECORD_BYTES - self.size)
        entry.saved_steps = min([entry.saved_steps, *thinned])
        self.record.steps += steps

    def note_given(self, memories: list[api.Match]) -> None:
        for memory in memories:
            self.given[memory.id], self.record.memories[memory.id] = memory, memory.time

    async def save(self, *steps: Step) -> None:
        self.add(list(steps))
        self.record.usage = self.account.spent
        if self._began is not None:
            self.entry.seconds = time.monotonic() - self._began
        await self._journal.save(self.entry)
        if self.parent:  # It has paid for this, which a restart must not forget.
            await self.parent.save()

    def background(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """For a commit or the like, which other services' work needn't wait for."""
        self._pending.append(task := asyncio.create_task(work))
        task.add_done_callback(lambda _: task.cancelled() or task.exception())
        return task

    async def join_background(self) -> None:
        """Wait for all of that. Until it is done no call acts, and the model is told nothing."""
        if waiting := [task for task in self._pending if not task.done()]:
            await asyncio.wait(waiting)
        for task in [task for task in self._pending if task.done()]:
            if not task.cancelled():
                task.result()  # A failure stays, for each who waits.
            self._pending.remove(task)

    def save_within(self, seconds: float | None) -> None:
        """And then now and then, or a crash would give back all of a long step's time."""

        async def save() -> None:
            with contextlib.suppress(ZinoError):
                await self.save()
            self.save_within(self._save_seconds)

        def begin() -> None:
            self._saving = asyncio.create_task(save())

        if self._saving:
            self._saving.cancel()
        self._saving = asyncio.get_running_loop().call_later(seconds, begin) if seconds else None

    @property
    def _save_seconds(self) -> float:
        return min(max(self.limits.turn_seconds / 20, 0.1), 60)

    # Messages that come while it runs

    @property
    def has_mail(self) -> bool:
        return self._mail.holds(self.boxes)

    async def wait_for_team(self) -> None:
        """Until a message comes, or no teammate is left who might send one."""
        while self.team.busy and not self.has_mail:
            await self._mail.changed()

    async def read_mail(self) -> None:
        if letters := await self.take_mail(self.boxes):
            await self.save()
            await self.discard_mail(letters)

    async def take_mail(self, boxes: list[Box]) -> list[Interjection]:
        """Into the record. Discard them once that is saved."""
        if letters := await self._mail.read(boxes):
            known = {step.mail_id for step in self.record.steps if isinstance(step, Interjection)}
            self.add([letter for letter in letters if letter.mail_id not in known])
        return letters

    async def extend(self, point: Any, **facts: Any) -> ops.Extended:
        """Run the administrator's extensions for this point, if there are any."""
        if point not in self.prompt.extension_points:
            return ops.Extended()
        await self.join_background()
        asked = ops.Extend(point, self.record.message, **facts)
        return await self.scope.links["exc"].call(ops.EXTEND, asked, self.ticket)


def _size(steps: list[Step]) -> int:
    return len(pack(image_budget.without_images(steps))) if steps else 0
