"""Named shells, which go on running between the calls of a channel."""

import asyncio
import contextlib
import re
from collections.abc import Callable
from pathlib import Path

from zino_common.errors import ZinoError, brief

from ..sandbox.bubblewrap import Job
from ..sandbox.capture import Capture
from ..sandbox.sandbox import Sandbox
from . import hints, program_output
from .gateway import Gateway
from .invocation import Invocation
from .output import Output
from .programs import Launch

MAX_EACH = 8
MAX_FOR_OWNER = 24
MAX_SHELLS = 64
UNUSED_SECONDS = 3600

_KEPT_BYTES = 1024 * 1024
_WAIT_SECONDS = 5
_QUIET_SECONDS = 0.3
_INTERACTIVE = "exec bash --norc --noediting -i"


class Shell:
    def __init__(self, launch: Launch, job: Job, code: str) -> None:
        self.owner = launch.call.ticket.owner
        self.code = code
        self.held = launch.held
        self.mounts = launch.call.order.mounts
        self.ending: str | None = None
        self.exit_status: int | None = None
        self.gateway = Gateway()
        self.box = Sandbox(job)
        self.lock = asyncio.Lock()
        self.expiry: asyncio.TimerHandle | None = None
        self._unread = Capture(_KEPT_BYTES)
        self._changed = asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    async def start(self, call: Invocation) -> None:
        async with contextlib.AsyncExitStack() as stack:
            await stack.enter_async_context(self.box)
            await call.start(self.code)
            stack.enter_context(self.gateway.serving(self.box))
            self.box.go()
            self._task = asyncio.create_task(self._run(stack.pop_all()))

    async def stop(self) -> None:
        self.kill()
        if self._task:
            await asyncio.wait([self._task])

    def kill(self) -> None:
        if self._task and not self._task.done():
            self.box.kill()

    async def settle(self, *, until_end: bool) -> None:
        """Wait for its end, or else for output and then a pause in it."""
        while not self.ending:
            self._changed.clear()
            quiet = _QUIET_SECONDS if self._unread.size and not until_end else None
            try:
                async with asyncio.timeout(quiet):
                    await self._changed.wait()
            except TimeoutError:
                return

    def take_output(self) -> str:
        unread, self._unread = self._unread, Capture(_KEPT_BYTES)
        return unread.text()

    async def _run(self, stack: contextlib.AsyncExitStack) -> None:
        try:
            async with stack:
                self.exit_status = await self.box.follow(self.box.stdout, self._collect)
        finally:
            ending = "stopped" if self.exit_status is None else f"exit status {self.exit_status}"
            self.ending = f"over a limit: {self.box.stopped}" if self.box.stopped else ending
            self._changed.set()

    def _collect(self, data: bytes) -> None:
        self._unread.add(data)
        self._changed.set()


class Shells:
    def __init__(self) -> None:
        self._all: dict[tuple[Path, str], Shell] = {}

    @property
    def busy(self) -> bool:
        return bool(self._all)

    def of(self, workspace: Path) -> dict[str, Shell]:
        return {name: shell for (place, name), shell in self._all.items() if place == workspace}

    def _check_room(self, call: Invocation, name: str) -> None:
        own = self.of(call.workspace)
        if name in own and not own[name].ending:
            raise ZinoError("busy", f"the shell {name!r} is still running; stop it, or use another")
        owned = sum(shell.owner == call.ticket.owner for shell in self._all.values())
        for count, most, whose in (
            (len(own), MAX_EACH, "a channel"),
            (owned, MAX_FOR_OWNER, "a user"),
            (len(self._all), MAX_SHELLS, "ZINO"),
        ):
            if count - (name in own) >= most:
                raise ZinoError("busy", f"{whose} may have at most {most} shells; stop one first")

    def _keep(self, workspace: Path, name: str, shell: Shell, seconds: float) -> None:
        """Until it has gone unused for so long."""
        if self._all.get((workspace, name), shell) is not shell:
            self._discard(workspace, name)
        self._all[workspace, name] = shell
        if shell.expiry:
            shell.expiry.cancel()
        shell.expiry = asyncio.get_running_loop().call_later(
            seconds, self._discard, workspace, name
        )

    def _discard(self, workspace: Path, name: str) -> None:
        if shell := self._all.pop((workspace, name), None):
            shell.kill()
            if shell.expiry:
                shell.expiry.cancel()

    async def stop_all(self, workspace: Path) -> None:
        for name, shell in self.of(workspace).items():
            self._discard(workspace, name)
            await shell.stop()

    async def run(self, call: Invocation, new_launch: Callable[[], Launch]) -> str | Output:
        action, name = call.arguments.get("action", "start"), call.arguments.get("name", "main")
        own = self.of(call.workspace)
        if action == "list":
            await call.start("list")
            lines = (f"{n}: {s.ending or 'running'}: {brief(s.code, 100)}" for n, s in own.items())
            return "\n".join(lines) or "[no shells]"
        launch = new_launch()
        if action == "start":
            return await self._start(launch, name)
        if (shell := own.get(name)) is None:
            known = f"there are: {', '.join(own)}" if own else "start one"
            raise ZinoError("not_found", f"there is no shell named {name!r}; {known}")
        if action == "stop":
            await call.start(f"stop {name}")
            await shell.stop()
            return await self._report(launch, name, shell)
        if not set(shell.mounts) <= set(call.order.mounts):
            raise ZinoError("forbidden", f"{name!r} sees paths that aren't granted to you; stop it")
        typed = call.arguments.get("text", "") if action == "type" else None
        await call.permit("call", detail=f"poll {name}" if typed is None else typed)
        if typed is not None:
            for grant in shell.held:  # What is typed could install as well as what began it.
                await call.permit("named", grant, detail=typed)
        call.outside = bool(shell.mounts)
        await call.will_change()
        await call.start(f"{action} {name} {typed or ''}")
        return await self._interact(launch, name, shell, typed)

    async def _start(self, launch: Launch, name: str) -> Output:
        call = launch.call
        code = call.arguments.get("command") or _INTERACTIVE
        self._check_room(call, name)
        job = await launch.for_code(code)
        job.stdin = "terminal"
        job.environment |= {"PAGER": "cat", "HISTFILE": "/dev/null"}
        shell = Shell(launch, job, code)
        self._check_room(call, name)
        self._keep(call.workspace, name, shell, UNUSED_SECONDS)
        try:
            await shell.start(call)
            return await self._interact(launch, name, shell, None)
        except BaseException:
            self._discard(call.workspace, name)
            raise

    async def _interact(self, launch: Launch, name: str, shell: Shell, typed: str | None) -> Output:
        call = launch.call
        call.deadline.seconds = call.seconds(_WAIT_SECONDS)
        self._keep(call.workspace, name, shell, call.deadline.seconds + UNUSED_SECONDS)
        async with shell.lock:
            with shell.gateway.during_call(launch.permit_host), contextlib.suppress(TimeoutError):
                if typed is not None and not shell.ending:
                    await shell.box.write(_keys(typed))
                async with call.deadline.running():
                    await shell.settle(until_end="seconds" in call.arguments)
                    while call.deadline.is_paused and not shell.ending:  # It is quiet for a person.
                        await asyncio.sleep(_QUIET_SECONDS)
                        await shell.settle(until_end=False)
        return await self._report(launch, name, shell)

    async def _report(self, launch: Launch, name: str, shell: Shell) -> Output:
        text = program_output.plain(shell.take_output(), launch.call.secrets.masker.text).rstrip(
            "\n"
        )
        notes = [f"[{name}: {shell.ending or 'running'}]", *shell.gateway.take_refusals()]
        if shell.ending and shell.box.left_running:
            notes.append(hints.BACKGROUND_OF_SHELL)
        if shell.ending:
            self._discard(launch.call.workspace, name)
        ok = not shell.exit_status and not shell.box.stopped
        # What is typed into a shell that goes on has no exit status to go by.
        errors = text if not ok or launch.call.arguments.get("action") == "type" else ""
        notes += [*await launch.hints(text, errors, shell.held, failed=not ok), *launch.notes]
        return Output(text, ok, shell.exit_status, "\n".join(notes))


def _keys(text: str) -> bytes:
    if control := re.fullmatch(r"\^([A-Z\\])", text):
        return bytes([ord(control[1]) & 0x1F])
    ended = text[-1:] and text[-1] < " "
    return (text if ended else text + "\n").encode(errors="replace")
