import asyncio
from functools import partial

from zino_common import api, ops
from zino_common.service.skeleton import serve
from zino_common.wire.peer import Request

from . import checks
from .router import Router


async def render_example(request: Request, wanted: ops.RenderExample) -> api.Exported:
    from .training.example import example

    # Masking a long channel takes seconds, in which others' replies must go on streaming.
    return await asyncio.to_thread(example, wanted)


router = Router()
serve(
    "rtr",
    {
        ops.CONFIGURE: router.configure,
        ops.MODEL_FACTS: router.facts,
        ops.GENERATE: router.generate,
        ops.AWAIT_QUIET: router.await_quiet,
        ops.RENDER: router.render,
        ops.RENDER_EXAMPLE: render_example,
        ops.EMBED: router.embed,
        ops.CHECK_MODELS: partial(checks.check, router),
        api.MODELS: router.list_routes,
    },
)
