"""Tools and executors, as the files in tools/ and executors/ define them."""

import re
from dataclasses import dataclass, field
from typing import Any

from zino_common import arguments, files, yamlfile
from zino_common.errors import ZinoError, advise
from zino_common.prompt import Example, Tool
from zino_common.typed import Invalid

from .builtins import BUILTINS

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")


@dataclass
class Validator:
    command: list[str]
    """Run in a sandbox of its own, with the code's file as its last argument."""
    blocks_on: str | None = None
    """A pattern in its output that marks an error. Without one, any failure blocks the call."""


@dataclass
class Executor:
    interpreter: list[str]
    """Run with the code's file as its last argument."""
    suffix: str = ""
    validator: Validator | None = None
    environment: dict[str, str] = field(default_factory=dict)


@dataclass
class ToolDefinition:
    description: str
    parameters: dict[str, Any]
    builtin: str | None = None
    executor: str = ""
    code: str = ""
    """The argument that holds the code to run."""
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
            self.core,
            self.read_only,
            self.outside,
            self.groups,
        )


def load_executors(folders: list[str]) -> dict[str, Executor]:
    executors = {}
    for name, document in _documents(folders, "executors").items():
        executor = executors[name] = document.decode(Executor)
        try:
            _check_executor(executor)
        except Invalid as error:
            raise document.mistake(error) from None
    return executors


def load_tools(folders: list[str], executors: dict[str, Executor]) -> dict[str, ToolDefinition]:
    tools = {}
    for name, document in _documents(folders, "tools").items():
        if document.data.get("enabled") is False:
            continue
        tool = tools[name] = document.decode(ToolDefinition)
        try:
            _check_tool(tool, executors)
        except Invalid as error:
            raise document.mistake(error) from None
    return tools


def _check_executor(executor: Executor) -> None:
    if not executor.interpreter:
        raise Invalid("must name a program", ("interpreter",))
    if validator := executor.validator:
        if not validator.command:
            raise Invalid("must name a program", ("validator", "command"))
        try:
            re.compile(validator.blocks_on or "")
        except re.error as error:
            problem = f"is not a regular expression: {error}"
            raise Invalid(problem, ("validator", "blocks_on")) from None


def _check_tool(tool: ToolDefinition, executors: dict[str, Executor]) -> None:
    if tool.builtin in BUILTINS:
        return
    if tool.executor not in executors:
        advice = advise(tool.executor, executors)
        raise Invalid(f"no executor is named {tool.executor!r}; {advice}", ("executor",))
    if problem := arguments.schema_problem(tool.parameters):
        raise Invalid(f"is not a JSON Schema: {problem}", ("parameters",))
    schema = tool.parameters.get("properties", {}).get(tool.code)
    is_text = isinstance(schema, dict) and schema.get("type") == "string"
    if not is_text or tool.code not in tool.parameters.get("required", []):
        raise Invalid("must name a required parameter of type string", ("code",))


def _documents(folders: list[str], kind: str) -> dict[str, yamlfile.Document]:
    paths = files.layered(folders, f"{kind}/*.yaml")
    for path in paths:
        if not _NAME.fullmatch(path.stem):
            raise ZinoError("config", f"{path}: name it with letters, digits, '-' and '_' only")
    return {path.stem: yamlfile.read(path) for path in paths}
