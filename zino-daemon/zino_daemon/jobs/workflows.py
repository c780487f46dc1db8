"""Finds the installed workflows, and has zino-agr run one for a job."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path

from zino_common import api, files, ops
from zino_common.errors import ZinoError, advise, brief
from zino_common.wire.operation import Ticket
from zino_common.wire.peer import Request

from ..services.registry import Services

Ask = Callable[[api.Ask], Awaitable[api.Answer]]

_RESTARTS = 3
# It names nobody, so it opens nothing but its own handler. Each step's rights come with `ask`.
_NOBODY = Ticket("", "", "", api.DEFAULT_PROJECT)


def installed(services: Services) -> dict[str, Path]:
    return {path.stem: path for path in files.layered(services.folders, "workflows/*.yaml")}


async def load(services: Services, name: str) -> api.Workflow:
    """As its file is now. Raises if there is none, or it has a mistake."""
    from zino_sdk.workflow import reading

    if name not in (paths := installed(services)):
        raise ZinoError("not_found", f"no workflow is named {brief(name)}; {advise(name, paths)}")
    workflow = await asyncio.to_thread(reading.read, paths[name])
    try:
        await check_schemas(services, workflow)
    except ZinoError as error:
        # Each step's turn checks its schema again, so a run needn't fail while zino-agr restarts.
        if error.code != "unavailable":
            raise ZinoError(error.code, f"{paths[name]}: {error.message}") from None
    return workflow


async def check_schemas(services: Services, workflow: api.Workflow) -> None:
    """So that a late step's mistake is found before the early ones have cost anything."""
    from zino_sdk.workflow.reading import MAX_STEPS

    if len(workflow.steps) > MAX_STEPS:
        raise ZinoError("too_large", f"a workflow holds at most {MAX_STEPS} steps")
    if any(step.schema is not None for step in workflow.steps.values()):
        await services.require("agr").call(ops.CHECK_SCHEMAS, workflow)


async def run(services: Services, name: str, message: str, run_id: str, ask: Ask) -> str:
    """The workflow's output. Run again under the same `run_id`, it repeats no step's turn."""
    wanted = ops.RunWorkflow(name, await load(services, name), message)
    steps, restarts = _Steps(wanted.workflow, run_id, ask), 0
    try:
        while True:
            agr = services.require("agr")
            try:
                async with services.tickets.issue(_NOBODY, {ops.RUN_STEP: steps.serve}) as ticket:
                    return await agr.call(ops.RUN_WORKFLOW, wanted, ticket)
            except ZinoError as error:
                if error.code != "unavailable" or (restarts := restarts + 1) > _RESTARTS:
                    raise
    finally:
        await steps.stop()


class _Steps:
    """The turns of one run. They go on while zino-agr is being started again."""

    def __init__(self, workflow: api.Workflow, run_id: str, ask: Ask) -> None:
        self._workflow = workflow
        self._run_id = run_id
        self._ask = ask
        self._turns: dict[str, asyncio.Future[api.Answer]] = {}

    async def serve(self, request: Request, question: ops.StepQuestion) -> api.Answer:
        from zino_sdk.workflow import definition

        step = self._workflow.steps.get(question.step)
        if step is None or not 1 <= question.attempt <= step.retries + 1:
            raise ZinoError("forbidden", "the workflow has no such step, or no such attempt at it")
        ask = definition.turn(step, question, self._run_id)
        if (key := str(ask.request_id)) not in self._turns:
            self._turns[key] = asyncio.ensure_future(self._ask(ask))
        try:
            return await asyncio.shield(self._turns[key])
        except asyncio.CancelledError:
            if not request.peer.closed:
                self._turns[key].cancel()
            raise

    async def stop(self) -> None:
        for turn in self._turns.values():
            if not (isinstance(turn, asyncio.Task) and turn.cancelling()):
                turn.cancel()
        await asyncio.gather(*self._turns.values(), return_exceptions=True)
