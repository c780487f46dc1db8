from zino_common import api, ops
from zino_common.ops.here import LEND_FOLDER
from zino_common.service.skeleton import serve

from .service import Service

service = Service()
try:
    serve(
        "exc",
        {
            LEND_FOLDER: service.lend,
            ops.CATALOGUE: service.catalogue,
            ops.EXECUTE: service.execute,
            ops.END_TURN: service.end_turn,
            api.DIFF: service.diff,
            api.UNDO: service.undo,
        },
    )
finally:
    service.leave()
