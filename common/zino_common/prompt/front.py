"""The front of a prompt, which stays the same from turn to turn. So it is made and packed once."""

from dataclasses import field
from functools import lru_cache

from ..lazy import dataclass
from ..wire.packed import Packed
from . import declarable, tokens
from .parts import Exchange, Section, Shortcut, Tool
from .record import Call, Result, Text


class _Large(Packed):
    KEPT, LARGEST_KEPT = 16, 256 * 1024


@dataclass(frozen=True, eq=False)
class Toolset(_Large):
    """The tools that a turn is offered."""

    tools: list[Tool] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class System(_Large):
    sections: list[Section]
    shortcuts: list[Shortcut] = field(default_factory=list)
    """For a small model, in place of the tools."""
    lasting: bool = False
    """Whether the daemon may cache it until one of the administrator's files changes."""


@dataclass(frozen=True, eq=False)
class Front(_Large):
    sections: list[Section]
    tools: list[Tool]
    examples: list[Exchange]
    sizes: dict[str, int]
    """In tokens: of the tools if calls are native, and of each section."""
    examples_size: int


@lru_cache(_Large.KEPT)
def front_of(
    system: System, offered: Toolset, window: int, native: bool, described: tuple[str, ...]
) -> Front:
    """`described` are the shortcuts that the messages describe."""
    plain = [each.as_tool(core=each.core) for each in system.shortcuts] or offered.tools
    # What is declared for native calls must not depend on the messages.
    shown = () if native else described
    tools = [s.as_tool(core=s.core or s.name in shown) for s in system.shortcuts] or plain
    sizes = {"tools": declarable.size(tools, window)} if native and tools else {}
    sections = (each for each in system.sections if not (native and each.tags_only))
    sizes |= {each.name: tokens.estimate(each.text) for each in sections}
    examples = _examples(plain)
    return Front(system.sections, tools, examples, sizes, sum(map(tokens.in_prompt, examples)))


def _examples(tools: list[Tool]) -> list[Exchange]:
    shown = ((tool, example) for tool in tools if tool.core for example in tool.examples)
    return [
        Exchange(
            example.message,
            [
                Call(f"example_{number}", tool.name, example.arguments),
                Result(f"example_{number}", True, example.result),
                Text(example.answer),
            ],
            tags_only=True,
        )
        for number, (tool, example) in enumerate(shown, 1)
    ]
