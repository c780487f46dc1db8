"""A job's workflow: zino-agr runs the graph, and asks the daemon for each step."""

from ..api.turns import Answer
from ..api.workflows import Workflow
from ..lazy import dataclass
from ..wire.operation import Nothing, Op, Repeatable


@dataclass
class RunWorkflow:
    name: str
    workflow: Workflow
    message: str


@dataclass
class StepQuestion:
    """A step's message, filled in. All else about its turn comes from the workflow's file."""

    step: str
    attempt: int
    message: str
    outside: bool
    """Whether it quotes what may have come from outside: piped input, or a tool's result."""


RUN_WORKFLOW = Repeatable("workflow.run", RunWorkflow, str, seconds=None)
"""Each step's turn has a request id, so none runs twice."""
RUN_STEP = Op("workflow.step", StepQuestion, Answer, seconds=None)
CHECK_SCHEMAS = Repeatable("workflow.schemas", Workflow, Nothing, seconds=None)
