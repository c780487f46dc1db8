"""How requests are put to a server, after what it has refused."""

from dataclasses import dataclass, field, replace

from zino_common.prompt.parts import Tool

_REMEMBERED_TOOLS = 256


@dataclass(frozen=True)
class Quirks:
    without: frozenset[str] = field(default_factory=frozenset)
    """Parameters, tool modes, efforts, `thoughts`, and images as `render` has them."""
    passing: frozenset[str] = field(default_factory=frozenset)
    """Those of them that were refused for one request's sake, and say nothing about the next."""
    output_limit: str | None = None
    max_output: int | None = None
    """Where the server allows less than the table says."""
    wire: str | None = None
    """The one that the server has referred us to."""
    refused_tools: tuple[Tool, ...] = ()

    def dropping(self, *names: str) -> "Quirks":
        return replace(self, without=self.without | set(names))

    def dropping_once(self, *names: str) -> "Quirks":
        return replace(self.dropping(*names), passing=self.passing | set(names))

    def refusing(self, *tools: Tool) -> "Quirks":
        refused = tuple(dict.fromkeys((*self.refused_tools, *tools)))
        return replace(self, refused_tools=refused[-_REMEMBERED_TOOLS:])

    def learning(self, worked: "Quirks") -> "Quirks":
        """With what lasts of another, since requests that run together each learn their own."""
        return replace(
            self.dropping(*worked.without - worked.passing).refusing(*worked.refused_tools),
            output_limit=worked.output_limit or self.output_limit,
            max_output=worked.max_output or self.max_output,
            wire=worked.wire or self.wire,
        )

    def warnings(self) -> list[str]:
        lacks = ", ".join(sorted(self.without))
        return [
            *[f"goes without: {lacks}"] * bool(lacks),
            *(
                f"refuses the schema of {tool.name}, which is now reached through call_tool"
                for tool in self.refused_tools
            ),
        ]
