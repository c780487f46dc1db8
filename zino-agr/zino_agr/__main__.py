import zino_common.service.without_tls  # noqa: F401
from zino_common import ops
from zino_common.service.skeleton import serve

from .answers import check_answer
from .loop import run_agent
from .workflow import run_workflow

serve(
    "agr",
    {ops.RUN_AGENT: run_agent, ops.CHECK_ANSWER: check_answer, ops.RUN_WORKFLOW: run_workflow},
)
