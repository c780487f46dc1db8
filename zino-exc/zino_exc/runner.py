"""Takes a call through its three stages: permission, validation and the sandbox."""

import asyncio
import logging
import platform
import re
import time
from pathlib import Path

from zino_common import arguments, files, ops
from zino_common.api import Check, Checks, ToolStart
from zino_common.errors import ZinoError
from zino_common.operation import Nothing
from zino_common.peer import Request
from zino_common.record import Result

from . import definitions, output, sandbox
from .builtins import BUILTINS
from .definitions import Validator
from .invocation import Invocation
from .workspaces import Workspaces

log = logging.getLogger(__name__)

MAX_SANDBOXES = 64
_VALIDATOR_SECONDS = 20
_VALIDATOR_BYTES = 1024 * 1024
_FINDINGS_BYTES = 1500
_DESCRIPTION_LENGTH = 200
_SCRATCH_SECONDS = 24 * 3600


class Runner:
    def __init__(self) -> None:
        self._room = asyncio.Semaphore(MAX_SANDBOXES)

    async def configure(self, request: Request, configuration: ops.Configuration) -> Nothing:
        executors = definitions.load_executors(configuration.folders)
        tools = definitions.load_tools(configuration.folders, executors)
        self._executors, self._tools = executors, {}
        for name, tool in tools.items():
            if tool.builtin:
                if BUILTINS[tool.builtin].offered(configuration):
                    self._tools[name] = tool
                continue
            program = executors[tool.executor].interpreter[0]
            if sandbox.find_program(program):
                self._tools[name] = tool
            else:
                log.info("not offering the tool %s, as %s is not installed", name, program)
        self._settings = configuration
        self._mask: output.Mask = str
        self._folders = configuration.folders
        self._seconds = configuration.limits.tool_seconds
        self._workspaces = Workspaces(Path(configuration.directory))
        self._workspaces.discard_old_scratch(before=time.time() - _SCRATCH_SECONDS)
        return Nothing()

    async def catalogue(self, request: Request, _: Nothing) -> ops.Catalogue:
        tools = [tool.offered_as(name) for name, tool in self._tools.items()]
        facts = {
            "system": _system(),
            "workspace": sandbox.WORKSPACE,
            "seconds": f"{self._seconds:g}",
        }
        return ops.Catalogue(tools, facts if tools else {})

    async def check(self, request: Request, _: Nothing) -> Checks:
        try:
            await sandbox.run(sandbox.Job(["true"], _VALIDATOR_SECONDS, _FINDINGS_BYTES))
        except ZinoError as error:
            advice = "sudo apt install bubblewrap; sysctl user.max_user_namespaces must be above 0"
            return Checks([Check("sandbox", False, error.message, advice)])
        checks = [Check("sandbox", True, "bubblewrap runs")]
        for name in sorted({tool.executor for tool in self._tools.values() if tool.executor}):
            if validator := self._executors[name].validator:
                program = validator.command[0]
                try:
                    failed, said = await _validate(validator, "/run/zino/empty", "")
                except ZinoError as error:
                    failed, said = True, error.message
                fix = f"install {program}, or correct executors/{name}.yaml" if failed else None
                checks.append(Check(f"{name} validator", not failed, said or program, fix))
        return Checks(checks)

    async def end_turn(self, request: Request, _: Nothing) -> Nothing:
        await asyncio.to_thread(self._workspaces.discard_scratch, request.ticket)
        return Nothing()

    async def execute(self, request: Request, order: ops.Execute) -> Result:
        call = order.call
        tool = self._tools.get(call.name)
        try:
            if tool is None:
                raise ZinoError("forbidden", f"there is no tool named {call.name!r}")
            if problem := arguments.problem(tool.parameters, call.arguments):
                raise ZinoError("forbidden", problem)
            if tool.builtin:
                running = Invocation(request, order, self._settings, self._workspaces)
                try:
                    async with running.deadline.running():
                        said = await BUILTINS[tool.builtin].load()(running)
                except ZinoError as error:
                    said = output.Output(str(error), False)
                said = output.Output(said) if isinstance(said, str) else said
                return await output.deliver(running, said, self._mask)
            await request.call(ops.PERMIT, ops.Need(call.call_id, "call"))
        except ZinoError as error:
            if error.code != "forbidden":
                raise
            return Result(call.call_id, False, f"Not run: {error}")

        executor, code = self._executors[tool.executor], call.arguments[tool.code]
        script = f"/run/zino/{tool.executor}{executor.suffix}"
        started = ToolStart("tool", call.name, _one_line(code), call.call_id)
        async with self._room:
            blocked, findings = await _validate(executor.validator, script, code)
            if blocked:
                return Result(call.call_id, False, f"Not run: the code has errors.\n{findings}")
            skills = files.layered(self._folders, "skills/*/")
            job = sandbox.Job(
                [*executor.interpreter, script],
                self._seconds,
                order.output_bytes,
                files={script: code},
                mounts={f"/skills/{path.name}": path for path in skills if path.is_dir()},
                workspace=self._workspaces.open(request.ticket),
                environment=executor.environment,
            )
            outcome = await sandbox.run(job, on_start=lambda: request.emit(started))
        text = _report(job, outcome) + (f"\n[warnings]\n{findings}" if findings else "")
        return Result(call.call_id, outcome.exit_status == 0, text, outcome.exit_status)


async def _validate(validator: Validator | None, script: str, code: str) -> tuple[bool, str]:
    """Whether the code must not run, and what was found."""
    if validator is None:
        return False, ""
    job = sandbox.Job([*validator.command, script], _VALIDATOR_SECONDS, _VALIDATOR_BYTES)
    job.files[script] = code
    outcome = await sandbox.run(job)
    if outcome.exit_status is None:
        return True, f"It could not be checked in {_VALIDATOR_SECONDS} seconds. Make it shorter."

    def said(limit: int) -> str:
        text = outcome.stdout.text(limit) + outcome.stderr.text(limit)
        return text.replace(f"{script}:", "line ").strip()

    blocked = outcome.exit_status != 0
    if blocked and validator.blocks_on and outcome.exit_status == 1:
        blocked = bool(re.search(validator.blocks_on, said(_VALIDATOR_BYTES), re.MULTILINE))
    return blocked, said(_FINDINGS_BYTES)


def _report(job: sandbox.Job, outcome: sandbox.Outcome) -> str:
    """Plain output for a plain success, since a small model repeats whatever else it is shown."""
    limit = job.output_bytes
    for_stderr = min(outcome.stderr.size, max(limit // 2, limit - outcome.stdout.size))
    parts = [outcome.stdout.text(limit - for_stderr).rstrip("\n")]
    if outcome.stderr.size:
        parts.append("[stderr]\n" + outcome.stderr.text(for_stderr).rstrip("\n"))
    if outcome.flooded:
        parts.append(f"[stopped after {sandbox.MAX_OUTPUT >> 20} MiB of output]")
    elif outcome.exit_status is None:
        parts.append(f"[timed out after {job.seconds:g} seconds; that is the output so far]")
    elif outcome.exit_status or outcome.stderr.size:
        parts.append(f"[exit status {outcome.exit_status}]")
    return "\n".join(filter(None, parts)) or "[no output; exit status 0]"


def _one_line(code: str) -> str:
    line = " ".join(code[: _DESCRIPTION_LENGTH * 4].split())
    return line if len(line) <= _DESCRIPTION_LENGTH else line[: _DESCRIPTION_LENGTH - 1] + "…"


def _system() -> str:
    try:
        return platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        return "Linux"
