from zino_common import ops
from zino_common.service import serve

from .builder import build

serve("ctx", {ops.BUILD_CONTEXT: build})
