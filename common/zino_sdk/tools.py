"""Functions that the model can call. They run here, in the program that offers them."""

import asyncio
import functools
import inspect
import json
import logging
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, Protocol, TypeVar, get_type_hints, overload

from zino_common.api.tools import ClientTool, ToolName
from zino_common.typed import Invalid, decoder

from . import hints, threads

log = logging.getLogger(__name__)

P = ParamSpec("P")
R = TypeVar("R")


class Tool(Generic[P, R]):
    """A function with what the model is told of it. It can still be called as before."""

    def __init__(
        self,
        function: Callable[P, R],
        *,
        name: str | None = None,
        description: str | None = None,
        read_only: bool = False,
        outside: bool = False,
    ) -> None:
        if not callable(function):
            raise TypeError(f"a tool is a function, not {function!r}; write @tool(description=...)")
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self.name: str = name or getattr(_underlying(function), "__name__", "")
        try:
            decoder(ToolName)(self.name)
        except Invalid as error:
            raise ValueError(f"a tool's name {error}; give one with name=") from None
        self.description = description or inspect.getdoc(_underlying(function)) or ""
        self.read_only = read_only
        self.outside = outside
        try:
            self._form = hints.record(_parameters(function))
        except (TypeError, NameError) as error:
            raise TypeError(f"tool {self.name}: {error}") from None
        self.parameters = self._form.schema

    def __call__(self, *arguments: P.args, **keywords: P.kwargs) -> R:
        return self.function(*arguments, **keywords)

    def __get__(self, instance: object, owner: type | None = None) -> "Tool[..., R]":
        """As a method, it is bound like one."""
        if instance is None or _first_parameter(self.function) != "self":
            return self
        method: Callable[..., R] = self.function
        return Tool(
            functools.partial(method, instance),
            name=self.name,
            description=self.description,
            read_only=self.read_only,
            outside=self.outside,
        )

    def __repr__(self) -> str:
        return f"<Tool {self.name}>"


class _Decorator(Protocol):
    def __call__(self, function: Callable[P, R], /) -> Tool[P, R]: ...


@overload
def tool(function: Callable[P, R], /) -> Tool[P, R]: ...
@overload
def tool(
    *,
    description: str | None = None,
    name: str | None = None,
    read_only: bool = False,
    outside: bool = False,
) -> _Decorator: ...
def tool(function: Any = None, /, **options: Any) -> Any:
    """Make a function a tool. Its hints give the schema, and its docstring the description.

    `read_only` lets calls run side by side. `outside` says that it returns text that others wrote.
    """
    return functools.partial(Tool, **options) if function is None else Tool(function, **options)


def declaration(tool: Tool[..., Any]) -> ClientTool:
    return ClientTool(
        tool.name, tool.description, tool.parameters, read_only=tool.read_only, outside=tool.outside
    )


async def run(tool: Tool[..., Any], arguments: dict[str, Any]) -> tuple[bool, str]:
    """Whether the call went well, and what the model is to be told."""
    try:
        return True, _text(await threads.call(tool.function, **tool._form.read(arguments)))
    except Invalid as error:
        return False, f"Bad arguments for {tool.name}: {error}"
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError from error
        log.info("the tool %s failed", tool.name, exc_info=True)
        return False, f"{type(error).__name__}: {error}".removesuffix(": ")


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if value is None or isinstance(value, str):
        return "Done." if value is None else value
    try:
        return json.dumps(value, default=hints.plain, ensure_ascii=False)
    except (TypeError, ValueError):
        return str(value)


def _underlying(function: Any) -> Any:
    while isinstance(function, functools.partial):
        function = function.func
    return function


def _first_parameter(function: Callable[..., Any]) -> str | None:
    return next(iter(inspect.signature(function).parameters), None)


def _parameters(function: Callable[..., Any]) -> list[hints.Field]:
    target = _underlying(function)
    if inspect.isgeneratorfunction(target) or inspect.isasyncgenfunction(target):
        raise TypeError("it must return its result, not yield it")
    annotated = target if inspect.isroutine(target) else type(target).__call__
    known = get_type_hints(annotated, include_extras=True)
    # What a partial has fixed is not the model's to see or change.
    fixed = {"self", *getattr(function, "keywords", ())}
    fields = []
    for name, parameter in inspect.signature(function).parameters.items():
        if name in fixed or parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.kind is parameter.POSITIONAL_ONLY:
            raise TypeError(f"{name}: the model gives arguments by name, so drop the /")
        fields.append(hints.Field(name, known.get(name, Any), parameter.default))
    return fields
