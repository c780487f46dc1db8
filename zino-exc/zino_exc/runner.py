"""Takes each call to its tool, and what the tool says to the one way out."""

import dataclasses
import logging
import platform
from functools import partial
from importlib import import_module
from pathlib import Path

from zino_common import clock, ops
from zino_common.api import BundleProblems, Check, Checks, Digests, InChannel, Rename
from zino_common.api.tools import ApproveMcp, McpServers
from zino_common.errors import ZinoError
from zino_common.fair_semaphore import FairSemaphore
from zino_common.policy.host_access import HOST_READ
from zino_common.policy.paths import WORKSPACE
from zino_common.prompt.parts import Tool
from zino_common.prompt.record import Result
from zino_common.schemas import arguments
from zino_common.service import skeleton
from zino_common.wire.operation import Nothing
from zino_common.wire.peer import Request

from .here.folder import GIT_WRITE, HereFolder
from .mcp.servers import Servers
from .network.masking import mask_logs
from .network.secrets import Secrets
from .sandbox import bubblewrap, fork_client, mounts, sandbox
from .sandbox.packages import Registries
from .sandbox.validation import VALIDATOR_SECONDS, lint, validate
from .tools import definitions, output, programs, shells
from .tools.builtins import BUILTINS
from .tools.definitions import Executor, ToolDefinition
from .tools.extensions import Extensions
from .tools.invocation import Declined, Invocation
from .tools.output import Output
from .tools.user_tools import UserTools
from .workspace.workspace_ops import WorkspaceOps
from .workspace.workspaces import NoRoom, Workspaces

log = logging.getLogger(__name__)

MAX_SANDBOXES = 64

_ENDS_THE_TURN = ("sandbox", "storage")
"""No other call would fare better, so the user is told and not the model."""


class Runner:
    def __init__(self) -> None:
        self.workspace_ops = WorkspaceOps()
        self._shells = shells.Shells()
        self._running: set[Invocation] = set()
        self._slots = FairSemaphore(MAX_SANDBOXES)
        self._secrets = Secrets({})
        mask_logs(lambda text: self._secrets.masker.text(text))

    async def configure(
        self, request: Request, settings: ops.Configuration, here: HereFolder | None = None
    ) -> None:
        clock.set_booted(settings.booted)
        executors = definitions.load_executors(settings.folders)
        tools = definitions.load_tools(settings.folders, executors)
        workspaces = Workspaces(Path(settings.directory), here.path if here else None)
        self._extensions = Extensions(settings, workspaces)
        self._secrets = Secrets(settings.tools.secrets)
        self._settings, self._here = settings, here
        self._executors, self._registries = executors, Registries(settings.tools)
        self._tools = {name: tool for name, tool in tools.items() if self._can_run(name, tool)}
        self._offered = [self._offer(name, tool) for name, tool in self._tools.items()]
        self._user_tools = UserTools(settings.folders, executors, self._tools)
        self.workspace_ops.configure(workspaces, settings.limits)
        former = getattr(self, "_mcp", None)
        self._mcp = Servers(settings, self._secrets, enabled=here is None)
        if former is not None:
            await former.close()

    async def health(self, request: Request, nothing: Nothing) -> ops.Health:
        health = await skeleton.health(request, nothing)
        health.busy = self._shells.busy or self._mcp.pool.busy
        return health

    async def catalogue(self, request: Request, _: Nothing) -> ops.Catalogue:
        tools = list(self._offered)
        tools += [tool for tool in await self._mcp.offered() if tool.name not in self._tools]
        own = await self._user_tools.of(request)
        tools += [tool.offered_as(n) for n, tool in own.tools.items() if not self._mcp.find(n)]
        facts = {
            "system": _system(),
            "workspace": self._here.described if self._here else WORKSPACE,
            "seconds": f"{self._settings.limits.tool_seconds:g}",
        }
        points = list(self._extensions.points)
        return ops.Catalogue(tools, facts if tools else {}, points, lasting=len(self._mcp) == 0)

    async def extend(self, request: Request, event: ops.Extend) -> ops.Extended:
        return await self._extensions.run(request.ticket, event)

    async def deliver(self, request: Request, report: ops.Deliver) -> ops.Sent:
        from .network import reports

        return await reports.deliver(request, report, self._settings.tools)

    async def check_bundles(self, request: Request, _: Digests) -> BundleProblems:
        return BundleProblems((await self._user_tools.of(request)).problems)

    async def rename_channel(self, request: Request, wanted: Rename) -> None:
        # A shell's limits are watched by its workspace's path, so it can't move along.
        await self._stop_processes(request)
        await self.workspace_ops.rename(request.ticket, wanted.to)

    async def delete_channel(self, request: Request, _: InChannel) -> None:
        await self._stop_processes(request)
        await self.workspace_ops.delete(request.ticket)

    async def named_grants(self, request: Request, _: Nothing) -> dict[str, list[str]]:
        return await self._registries.hosts() | {GIT_WRITE: []}

    async def check(self, request: Request, _: Nothing) -> Checks:
        try:
            await sandbox.run(bubblewrap.Job(["true"], network=True), VALIDATOR_SECONDS)
        except ZinoError as error:
            advice = "sudo apt install bubblewrap; sysctl user.max_user_namespaces must be above 0"
            return Checks([Check("sandbox", False, error.message, advice)])
        checks = [Check("sandbox", True, "bubblewrap runs"), *self._extensions.checks()]
        for name in sorted({tool.executor for tool in self._tools.values() if tool.executor}):
            executor = self._executors[name]
            if validator := executor.validator:
                program = " and ".join([validator.command[0], *(validator.linter or [])[:1]])
                script = f"/run/zino/empty{executor.suffix}"
                try:
                    if validator.linter:  # A call goes on without it, so only this can tell.
                        bubblewrap.program_paths(validator.linter[0])
                    found = await validate(validator, script, "", request.ticket.user)
                    notes = await lint(validator, script, "")
                    failed, said = found.blocked, " ".join([found.said, *notes]).strip()
                except ZinoError as error:
                    failed, said = True, error.message
                fix = f"install {program}, or correct executors/{name}.yaml" if failed else None
                checks.append(Check(f"{name} validator", not failed, said or program, fix))
            for path in executor.mounts:
                try:
                    mounts.of_host(path, self._settings)
                except ZinoError as error:
                    fix = f"correct executors/{name}.yaml"
                    checks.append(Check(f"{name} mounts", False, error.message, fix))
        return Checks(checks + await self._mcp.checks())

    async def list_mcp(self, request: Request, _: Nothing) -> McpServers:
        return McpServers(await self._mcp.described())

    async def approve_mcp(self, request: Request, wanted: ApproveMcp) -> None:
        self._mcp.approve(wanted)

    async def end_turn(self, request: Request, _: Nothing) -> None:
        if request.ticket.channel is None:
            await self._stop_processes(request)
        workspace = self.workspace_ops.workspaces.path(request.ticket)
        remain = bool(self._shells.of(workspace)) or self._mcp.pool.has(workspace)
        # A call that was cancelled may still be ending.
        remain |= any(call.workspaces.path(call.ticket) == workspace for call in self._running)
        await self.workspace_ops.end_turn(request.ticket, processes_remain=remain)

    async def execute(self, request: Request, order: ops.Execute) -> Result:
        name, call_id = order.call.name, order.call.call_id
        served = self._mcp.find(name)
        tool = self._tools.get(name) or served
        tool = tool or (await self._user_tools.of(request)).tools.get(name)
        if tool is None:
            return Result(call_id, False, f"Not run: there is no tool named {name!r}")
        call = Invocation(
            request,
            order,
            tool,
            self._settings,
            self._secrets,
            self._here,
            self._slots,
            self._shells.stop_all,
            self.workspace_ops,
        )
        self._running.add(call)
        try:
            if problem := arguments.problem(tool.parameters, call.arguments):
                raise ZinoError("bad_request", problem)
            said = await (self._mcp.run(call) if tool is served else self._run(call))
        except ZinoError as error:
            if error.code in _ENDS_THE_TURN and not isinstance(error, NoRoom):
                raise
            said = Output(error.message if call.started else f"Not run: {error}", ok=False)
        except Declined as no:
            said = Output(str(no) if call.started else f"Not run: {no}", ok=False)
        except TimeoutError:
            said = Output(f"[timed out after {call.deadline.seconds:g} seconds]", ok=False)
        finally:
            self._running.remove(call)
        return await output.deliver(call, said)

    async def _run(self, call: Invocation) -> Output:
        new_launch = partial(programs.Launch, call, self._executors, self._registries)
        if call.tool.builtin is None:
            return await programs.run(new_launch())
        if call.tool.builtin == "shell":
            said = await self._shells.run(call, new_launch)
        else:
            builtin = BUILTINS[call.tool.builtin]
            handler = getattr(import_module(builtin.module, "zino_exc.tools"), builtin.function)
            async with call.deadline.running():
                said = await handler(call)
        return Output(said) if isinstance(said, str) else said

    async def _stop_processes(self, request: Request) -> None:
        workspace = self.workspace_ops.workspaces.path(request.ticket)
        fork_client.discard(workspace)
        await self._shells.stop_all(workspace)
        await self._mcp.pool.stop(workspace)

    def _offer(self, name: str, tool: ToolDefinition) -> Tool:
        offer = tool.offered_as(name)
        if tool.builtin == "fetch" and (secrets := self._secrets.listed()):
            more = f" It can send these secrets: {'; '.join(secrets)}."
            return dataclasses.replace(offer, description=offer.description + more)
        return offer

    def _can_run(self, name: str, tool: ToolDefinition) -> bool:
        if self._here and (tool.secrets or tool.groups or name in HOST_READ):
            return False
        if tool.builtin and not BUILTINS[tool.builtin].offered(self._settings):
            return False
        executor = self._executors.get(tool.executor or "", Executor())
        words = tool.command or executor.interpreter
        if words and not bubblewrap.find_program(str(words[0])):
            log.info("not offering the tool %s, as %s is not installed", name, words[0])
            return False
        return True


def _system() -> str:
    try:
        return platform.freedesktop_os_release()["PRETTY_NAME"]
    except OSError:
        return "Linux"
