import zino_common.service.without_tls  # noqa: F401
from zino_common import ops
from zino_common.service.skeleton import serve

from .builder import Builder

builder = Builder()
serve(
    "ctx",
    {
        ops.CONFIGURE: builder.configure,
        ops.BUILD_CONTEXT: builder.build,
        ops.REPLAY: builder.replay,
        ops.COMPACT_HISTORY: builder.compact,
    },
)
