from functools import partial

import zino_common.service.without_tls  # noqa: F401
from zino_common import ops
from zino_common.service.skeleton import serve
from zino_common.wire.peer import Request

from .answers.schema import check_answer, check_schemas
from .step import next_step


async def interpret(request: Request, wanted: ops.Interpret) -> ops.Action:
    from .teams import delegation  # It needs hashlib, which loads OpenSSL.

    return await delegation.interpret(request, wanted)


async def run_workflow(request: Request, wanted: ops.RunWorkflow) -> str:
    """It keeps nothing: asked again, the daemon repeats its earlier answers."""
    from zino_sdk.workflow import definition

    graph = definition.graph(wanted.name, wanted.workflow, partial(request.call, ops.RUN_STEP))
    result = await graph.arun(definition.start(wanted.message, outside=False))
    return definition.output(wanted.workflow, result)


serve(
    "agr",
    {
        ops.NEXT_STEP: next_step,
        ops.INTERPRET: interpret,
        ops.CHECK_ANSWER: check_answer,
        ops.CHECK_SCHEMAS: check_schemas,
        ops.RUN_WORKFLOW: run_workflow,
    },
)
