"""Tools and executors, as the files in tools/ and executors/ define them."""

import re
from dataclasses import field
from typing import Annotated, Any, Literal

from zino_common import files
from zino_common.config import yamlfile
from zino_common.config.settings import Limits, Seconds
from zino_common.errors import ZinoError, advise
from zino_common.lazy import dataclass
from zino_common.prompt.parts import Example, Tool
from zino_common.schemas import arguments
from zino_common.typed import Invalid, Range

from ..sandbox.resource_limits import Bounds
from ..sandbox.validation import Validator
from . import argv
from .builtins import BUILTINS

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


@dataclass
class ExecutorLimits:
    """Each in place of the general one."""

    seconds: Seconds | None = None
    memory_mb: Annotated[int, Range(32, 10_000_000)] | None = None
    processes: Annotated[int, Range(8, 100_000)] | None = None

    def bounds(self, general: Limits) -> Bounds:
        memory_mb = self.memory_mb or general.sandbox_memory_mb
        return Bounds(memory_mb, self.processes or general.sandbox_processes, general.workspace_mb)


@dataclass
class Executor:
    interpreter: list[str] | None = None
    """Run with the code's file as its last argument. A tool with a `command` needs none."""
    stdin: bool = False
    """Whether the interpreter gets the code as its input instead."""
    suffix: str = ""
    validator: Validator | None = None
    environment: dict[str, str] = field(default_factory=dict)
    mounts: list[str] = field(default_factory=list)
    """The host's paths to show, read-only and at the same place."""
    network: Literal["proxy", "none"] = "none"
    packages: bool = False
    """Whether it has the project's Python and npm packages."""
    limits: ExecutorLimits = field(default_factory=ExecutorLimits)

    def __post_init__(self) -> None:
        if self.interpreter == []:
            raise Invalid("must name a program", ("interpreter",))
        check_variables(self.environment, "environment")


@dataclass
class ToolDefinition:
    """It has one of `builtin`, `code` and `command`."""

    description: str
    parameters: dict[str, Any]
    builtin: str | None = None
    code: str | None = None
    """The argument that holds the code to run."""
    command: argv.Template | None = None
    executor: str | None = None
    secrets: dict[str, str] = field(default_factory=dict)
    """The tool secrets that a `command` gets, by the name of their environment variable."""
    examples: list[Example] = field(default_factory=list)
    enabled: bool = True
    core: bool = False
    read_only: bool = False
    outside: bool = False
    groups: list[str] = field(default_factory=list)

    def offered_as(self, name: str) -> Tool:
        return Tool(
            name,
            self.description.strip(),
            self.parameters,
            self.examples,
            core=self.core,
            read_only=self.read_only,
            outside=self.outside,
            groups=self.groups,
        )


def load_executors(folders: list[str]) -> dict[str, Executor]:
    return {name: each.decode(Executor) for name, each in _documents(folders, "executors").items()}


def load_tools(folders: list[str], executors: dict[str, Executor]) -> dict[str, ToolDefinition]:
    tools = {}
    for name, document in _documents(folders, "tools").items():
        if document.is_switched_off:
            continue
        tool = tools[name] = document.decode(ToolDefinition)
        try:
            check_tool(tool, executors)
        except Invalid as error:
            raise document.mistake(error) from None
    return tools


def check_tool(tool: ToolDefinition, executors: dict[str, Executor]) -> None:
    if [tool.builtin, tool.code, tool.command].count(None) != 2:
        raise Invalid("a tool needs exactly one of `command`, `code` and `builtin`")
    if tool.builtin is not None and tool.builtin not in BUILTINS:
        advice = advise(tool.builtin, BUILTINS)
        raise Invalid(f"no built-in tool is named {tool.builtin!r}; {advice}", ("builtin",))
    if tool.executor is not None and tool.executor not in executors:
        advice = advise(tool.executor, executors)
        raise Invalid(f"no executor is named {tool.executor!r}; {advice}", ("executor",))
    if problem := arguments.schema_problem(tool.parameters):
        raise Invalid(f"is not a JSON Schema: {problem}", ("parameters",))
    properties = tool.parameters.get("properties", {})
    if tool.command is not None and (problem := argv.problem(tool.command, list(properties))):
        raise Invalid(problem, ("command",))
    if tool.code is not None:
        if tool.executor is None or not executors[tool.executor].interpreter:
            raise Invalid("must name an executor that has an interpreter", ("executor",))
        schema = properties.get(tool.code)
        is_text = isinstance(schema, dict) and schema.get("type") == "string"
        if not is_text or tool.code not in tool.parameters.get("required", []):
            raise Invalid("must name a required parameter of type string", ("code",))
    if tool.secrets and (tool.command is None or argv.runs_an_argument(tool.command)):
        raise Invalid("only a fixed `command` gets secrets, never the model's code", ("secrets",))
    check_variables(tool.secrets, "secrets")


def check_variables(variables: dict[str, str], key: str) -> None:
    for name in variables:
        if not _VARIABLE.fullmatch(name):
            raise Invalid("is no name for an environment variable", (key, name))


def _documents(folders: list[str], kind: str) -> dict[str, yamlfile.Document]:
    paths = files.layered(folders, f"{kind}/*.yaml")
    for path in paths:
        if not _NAME.fullmatch(path.stem):
            raise ZinoError("config", f"{path}: name it with letters, digits, '-' and '_' only")
    return {path.stem: yamlfile.read(path) for path in paths}
