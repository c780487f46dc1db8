from zino_common import ops
from zino_common.service import serve

from .runner import Runner

runner = Runner()
serve(
    "exc",
    {
        ops.CONFIGURE: runner.configure,
        ops.CATALOGUE: runner.catalogue,
        ops.EXECUTE: runner.execute,
        ops.CHECK_TOOLS: runner.check,
        ops.END_TURN: runner.end_turn,
    },
)
