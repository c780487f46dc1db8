import asyncio

from zino_common import api, ops
from zino_common.service.skeleton import serve
from zino_common.wire.peer import Request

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
        ops.RENDER: router.render,
        ops.RENDER_EXAMPLE: render_example,
        ops.EMBED: router.embed,
        api.MODELS: router.list_routes,
    },
)
