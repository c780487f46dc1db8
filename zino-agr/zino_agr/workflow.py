"""Runs a job's workflow. It keeps nothing: asked again, the daemon repeats its earlier answers."""

from functools import partial

from zino_common import ops
from zino_common.wire.peer import Request


async def run_workflow(request: Request, wanted: ops.RunWorkflow) -> ops.WorkflowOutput:
    from zino_sdk.workflow import definition

    graph = definition.graph(wanted.name, wanted.workflow, partial(request.call, ops.RUN_STEP))
    result = await graph.arun(definition.start(wanted.message, outside=False))
    return ops.WorkflowOutput(definition.output(wanted.workflow, result))
