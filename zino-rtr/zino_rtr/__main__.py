from zino_common import api, ops
from zino_common.service.skeleton import serve

from .router import Router
from .training import example

router = Router()
serve(
    "rtr",
    {
        ops.CONFIGURE: router.configure,
        ops.MODEL_FACTS: router.facts,
        ops.GENERATE: router.generate,
        ops.RENDER: router.render,
        ops.RENDER_EXAMPLE: example.serve,
        ops.EMBED: router.embed,
        api.MODELS: router.list_routes,
    },
)
