"""The workflows in workflows/*.yaml. A client reads one and runs its steps as turns."""

from dataclasses import field
from typing import Annotated, Any

from ..config.settings import Name
from ..lazy import dataclass
from ..typed import Range, Shape
from ..wire.operation import Nothing, Op

_Template = Annotated[str, Shape(100_000, r"\S", "some text")]


@dataclass
class Switch:
    value: Annotated[
        str, Shape(500, r"\A[\w-]+(\.[\w-]+)*\Z", "STEP or STEP.FIELD, without braces")
    ]
    cases: dict[str, list[str]]
    """The steps that follow, for each value."""
    default: list[str] | None = None
    """For any other value, which is otherwise a failure."""


@dataclass
class WorkflowStep:
    message: _Template
    agent: Name | None = None
    model: Name | None = None
    channel: Name | None = None
    system: _Template | None = None
    tools: list[Name] | None = None
    schema: dict[str, Any] | None = None
    retries: Annotated[int, Range(0, 100)] = 0
    retry_delay: Annotated[float, Range(0, 86_400)] = 0
    timeout: Annotated[float, Range(0.001, 604_800)] | None = None
    next: list[str] = field(default_factory=list)
    switch: Switch | None = None


@dataclass
class Workflow:
    steps: dict[str, WorkflowStep]
    description: str = ""
    output: _Template | None = None
    version: Annotated[int, Range(1, 1)] = 1


@dataclass
class WorkflowName:
    name: Name


@dataclass
class ListedWorkflow:
    name: str
    description: str
    problem: str | None = None
    """Why its file can't be used."""


@dataclass
class Workflows:
    workflows: list[ListedWorkflow]


LIST_WORKFLOWS = Op("workflow.list", Nothing, Workflows, "The installed workflows.")
SHOW_WORKFLOW = Op("workflow.show", WorkflowName, Workflow, "An installed workflow's steps.")
CHECK_WORKFLOW = Op("workflow.check", Workflow, Nothing, "Fails if a step's schema is no use.")
