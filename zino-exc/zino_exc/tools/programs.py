"""Runs the tools that are programs: the model's code, or an administrator's command."""

import asyncio
import contextlib
import shlex
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from pathlib import Path

from zino_common import files, ops
from zino_common.errors import ZinoError, advise, brief
from zino_common.policy.paths import WORKSPACE
from zino_common.prompt import masks
from zino_common.text import glimpse, is_binary

from ..here import checkouts
from ..here.folder import GIT_WRITE, GUARDED_FILES, WHY
from ..sandbox import mounts, packages
from ..sandbox.bubblewrap import Job, Mount
from ..sandbox.packages import Registries
from ..sandbox.sandbox import Outcome, Sandbox
from ..sandbox.validation import lint, validate
from ..workspace import nofollow
from ..workspace.recording import paths_in
from . import argv, hints, program_output, skill_folders
from .definitions import Executor
from .gateway import Gateway
from .invocation import Invocation
from .output import LONG, Output
from .user_tools import UserTool

_INPUT = "/run/zino/input"


class Launch:
    """One program's way from a call to a job."""

    def __init__(
        self, call: Invocation, executors: dict[str, Executor], registries: Registries
    ) -> None:
        self.call = call
        self._registries = registries
        self.tool = call.tool
        self.executor = _executor(call, executors)
        self.held: list[str] = []
        """The named grants that it has."""
        self.notes: list[str] = []
        self._checkout = checkouts.Checkout()
        self._script = f"/run/zino/{self.tool.executor}{self.executor.suffix}"
        self._code: str | None = None
        self._refusal: ZinoError | None = None

    @contextlib.asynccontextmanager
    async def sandbox(self, work: str | list[str]) -> AsyncIterator[Sandbox]:
        """Ready to run that code, or those words."""
        async with contextlib.AsyncExitStack() as stack:
            checking = None
            if not isinstance(work, str):
                job = await self._for_command(work)
            elif self.call.here or self.tool.secrets or any(self._wanted_grants(work)):
                job = await self.for_code(work)
            else:  # What needs no grant is validated while its sandbox is built.
                await self._permit_code(work)  # First, since a validator may run some of the code.
                checking = asyncio.create_task(self._validate(work))
                checking.add_done_callback(lambda task: task.cancelled() or task.exception())
                stack.callback(checking.cancel)
                job = await self._script_job(work)
            await stack.enter_async_context(self.call.slot())
            box = await stack.enter_async_context(Sandbox(job))
            if checking:
                await checking
            yield box

    async def for_code(self, code: str) -> Job:
        """Permit, validate, then get its grants: nobody is asked about code that can't run."""
        await self._permit_code(code)
        await self._validate(code)
        await self._get_grants(code)
        return await self._script_job(code)

    async def _permit_code(self, code: str) -> None:
        await self._permit(code)
        if masks.holds_one(code):
            mask = self.call.secrets.masker.text
            await asyncio.to_thread(_require_secrets_kept, code, self.call.workspace, mask)

    async def _validate(self, code: str) -> None:
        if validator := self.executor.validator:
            self._code = code
            async with self.call.slots.held_for(self.call.ticket.user):
                found = await validate(validator, self._script, code, self.call.ticket.user)
                notes = await lint(validator, self._script, code) if found.blocked else []
            if found.blocked:
                lines = ["the code has errors.", found.said, *notes]
                raise ZinoError("bad_request", "\n".join(lines))
            if found.said:
                self.notes.insert(0, f"[warnings]\n{found.said}")

    async def _lint(self) -> list[str]:
        if self._code is None or not self.executor.validator:
            return []
        async with self.call.slot():
            return await lint(self.executor.validator, self._script, self._code)

    async def _script_job(self, code: str) -> Job:
        job = await self._job([*(self.executor.interpreter or [])])
        job.files[self._script] = code
        if (given := self.call.order.stdin) is not None:
            job.files[_INPUT], job.stdin = given, Path(_INPUT)
        if self.executor.stdin:
            job.stdin = Path(self._script)
        else:
            job.command.append(self._script)
        return job

    async def _for_command(self, words: list[str]) -> Job:
        await self._permit(shlex.join(words))
        for name in self.tool.secrets.values():
            await self.call.permit("secret", name)
        # The sandbox would be given a program that lies outside it, so env looks it up inside.
        job = await self._job(["env", "--", *words] if isinstance(self.tool, UserTool) else words)
        for variable, name in self.tool.secrets.items():
            job.environment[variable] = self.call.secrets.value(name)
        return job

    async def permit_host(self, target: str) -> ops.Permitted:
        if self._refusal:  # Packages that were denied aren't asked for again, host by host.
            raise self._refusal
        return await self.call.permit("host", target)

    async def _permit(self, detail: str) -> None:
        await self.call.permit("call", detail=detail)
        for name in self.tool.equivalents if isinstance(self.tool, UserTool) else ():
            await self.call.permit("call", name, detail=detail)

    def _wanted_grants(self, code: str) -> tuple[list[str], list[str]]:
        """Those that it asks for, and those that it visibly needs."""
        declared = "grants" in self.tool.parameters.get("properties", {})
        asked = self.call.arguments.get("grants", []) if declared else []
        seen = packages.installed_by(code) if self.executor.packages else []
        if self.call.here and GUARDED_FILES not in asked:
            seen += self.call.here.needed_by(code)
        return asked, seen

    async def _get_grants(self, code: str) -> None:
        here, (asked, seen) = self.call.here, self._wanted_grants(code)
        known = self._registries.names + ([GIT_WRITE, GUARDED_FILES] if here else [])
        for name in asked:
            if name not in known:
                problem = f"no grant is named {brief(name)}; {advise(str(name), known)}"
                raise ZinoError("bad_request", f"{problem} (a host needs none: just connect)")
        for name in dict.fromkeys([*asked, *seen]):
            try:
                await self._get_grant(name, code)
                self.held.append(name)
            except ZinoError as error:
                # In the user's own folder, half of `rm -rf src && git init` is worse than none.
                if name in asked or here or error.code != "forbidden":
                    raise
                # It was only a guess: the words may be text that the code writes to a file.
                self._refusal = error
                self.notes.append(f"[ran without {name}: {error}]")
        if here:
            self.call.warnings += here.beyond_undo(code, self.held)
            if GUARDED_FILES not in self.held and not self.tool.builtin:
                await self._open_guarded_files(code, unguarded=False)

    async def _get_grant(self, name: str, code: str) -> None:
        if not (self.call.here and name == GUARDED_FILES):
            await self.call.permit("named", name, detail=code)
        elif self.tool.builtin:
            raise ZinoError("forbidden", f"a shell that goes on can't have {name}; use bash")
        else:
            await self._open_guarded_files(code, unguarded=True)

    async def _open_guarded_files(self, code: str, *, unguarded: bool) -> None:
        """All of them, or else those that its Git commands would change. The user sees how."""
        assert self.call.here
        if unguarded or GIT_WRITE in self.held:
            async with self.call.slot():
                self._checkout = await self.call.here.preview(code)
        if unguarded or self._checkout.paths:
            detail = self._checkout.shown if self._checkout.paths else code
            await self.call.permit(
                "call", detail=detail, confirm=WHY if unguarded else checkouts.WHY
            )
            # Or their guards would take back what this call makes.
            await self.call.stop_shells(self.call.workspace)

    async def hints(self, output: str, errors: str, held: list[str], *, failed: bool) -> list[str]:
        """The next step, or else the linter's notes. `errors` is the output to look into."""
        here = self.call.here
        hint = packages.hint(output, held) or (here and here.hint(output, held))
        # The model can't change an administrator's command, which may not see the workspace.
        if not hint and errors and not self.tool.command:
            hint = await hints.for_code(self.call, errors)
        return [hint] if hint else await self._lint() if failed or errors else []

    async def _job(self, command: list[str]) -> Job:
        call, executor = self.call, self.executor
        bounds = executor.limits.bounds(call.settings.limits)
        job = Job(command, bounds=bounds, network=executor.network == "proxy")
        # In the user's own folder, a change from outside can remove a guard's mount.
        job.recurs = not call.here
        job.hidden = mounts.hidden(call.settings)
        self._mount(job, executor.mounts)
        if self.tool.secrets:
            # Nothing that the model can write is there to be loaded, or to leave the secret in.
            job.environment["HOME"] = "/tmp"
        else:
            self._mount(job, call.order.mounts)
            call.outside = bool(call.order.mounts)  # What a program reads of them can't be seen.
            job.mounts += await skill_folders.mounts(call)
            job.mounts += mounts.instruments(call.settings)
            if executor.packages:
                job.environment |= await self._registries.environment(self.held)
                for name, inside in packages.FOLDERS.items():
                    outside = call.workspaces.packages(call.ticket, name)
                    if outside.is_dir():  # On a full disk, it may not be.
                        job.mounts.append(Mount(inside, outside, name in self.held))
            if writes := not self.tool.read_only:
                await call.will_change()
            if call.here:
                output = call.workspaces.output(call.ticket)
                await call.here.prepare_job(job, self.held, self._checkout, output, writes=writes)
            else:
                job.mounts.append(Mount(WORKSPACE, call.workspace, writes))
        job.environment |= executor.environment
        return job

    def _mount(self, job: Job, paths: list[str]) -> None:
        for path in paths:
            try:
                job.mounts.append(mounts.of_host(path, self.call.settings))
            except ZinoError as error:
                self.notes.append(f"[{error}]")


def _executor(call: Invocation, executors: dict[str, Executor]) -> Executor:
    """The tool's own, confined as the agent's is unless it runs an administrator's command."""
    own = executors.get(call.tool.executor or "", Executor())
    if call.order.executor is None or (call.tool.command and not isinstance(call.tool, UserTool)):
        return own
    if (agents := executors.get(call.order.executor)) is None:
        problem = f"the agent's executor {brief(call.order.executor)} doesn't exist"
        if call.here:
            problem += " for --here, which reads only the shipped ones and /etc/zino/executors"
        raise ZinoError("config", f"{problem}; {advise(call.order.executor, executors)}")
    return replace(own, limits=agents.limits, mounts=agents.mounts, network=agents.network)


async def run(launch: Launch) -> Output:
    call, tool, executor = launch.call, launch.tool, launch.executor
    work = (
        argv.fill(tool.command, call.arguments) if tool.command else call.arguments[tool.code or ""]
    )
    async with launch.sandbox(work) as box:
        usual = executor.limits.seconds or call.settings.limits.tool_seconds
        call.deadline.seconds = call.seconds(usual) if tool.code else usual
        await call.start(work if isinstance(work, str) else shlex.join(work))
        with (gateway := Gateway()).serving(box), gateway.during_call(launch.permit_host):
            outcome = await box.complete(call.deadline)
    long = outcome.stdout.size + outcome.stderr.size > LONG
    printed, errors = (
        await asyncio.to_thread(_streams, outcome, call) if long else _streams(outcome, call)
    )
    text, notes = _report(outcome, printed, errors, call)
    ok = outcome.exit_status == 0 and not outcome.stopped
    if ok and call.order.bare:
        return Output(printed.rstrip("\n"), exit_status=0)
    notes += gateway.take_refusals()
    if box.left_running and tool.code:
        notes.append(hints.BACKGROUND)
    notes += await launch.hints(text, errors or ("" if ok else printed), launch.held, failed=not ok)
    silent = not (printed or errors or box.left_running)
    if ok and tool.code and (hint := hints.for_success(call, printed, silent=silent)):
        notes.append(hint)
    notes += launch.notes
    return Output(text, ok, outcome.exit_status, "\n".join(notes))


def _streams(outcome: Outcome, call: Invocation) -> tuple[str, str]:
    mask = call.secrets.masker.text
    errors = program_output.plain(outcome.stderr.text(), mask)
    return program_output.plain(outcome.stdout.text(), mask), program_output.short_traceback(errors)


def _report(outcome: Outcome, printed: str, errors: str, call: Invocation) -> tuple[str, list[str]]:
    """Plain output for a plain success, since a small model repeats whatever else it is shown."""
    parts = [printed.rstrip("\n"), errors and "[stderr]\n" + errors.rstrip("\n")]
    text = "\n".join(filter(None, parts))
    if call.declined:
        return text, ["[stopped; that is the output so far]"]
    if outcome.stopped:
        return text, [f"[over a limit: {outcome.stopped}]"]
    if outcome.exit_status is None:
        seconds = call.deadline.seconds
        return text, [f"[timed out after {seconds:g} seconds; that is the output so far]"]
    if outcome.exit_status or errors:
        return text, [f"[exit status {outcome.exit_status}]"]
    return text or "[no output; exit status 0]", []


def _require_secrets_kept(code: str, workspace: Path, mask_own: Callable[[str], str]) -> None:
    """Code that holds a mask may write back a file that the model was shown without its secrets."""
    from zino_host_tools.secrets import require_kept  # Slow to load.

    for name in paths_in(code):
        if not name.startswith(("/", "..")):
            with contextlib.suppress(OSError, ValueError):
                with nofollow.open_file(workspace / name) as file:
                    old = file.read(files.MAX_BYTES)
                require_kept("" if is_binary(old) else glimpse(old), code, mask_own)
