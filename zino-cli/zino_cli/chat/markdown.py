"""Lays Markdown out as lines. rich's own has no tables in Debian 12, and drops HTML unseen."""

import contextlib

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node
from rich import box
from rich.console import Console, JustifyMethod
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from ..terminal.output import sanitize
from .blocks import Block

# With these off, HTML, images and the definitions of links are shown as they were written.
_PARSER = (
    MarkdownIt("commonmark", {"html": False})
    .enable(["table", "strikethrough"])
    .disable(["image", "reference"])
)
_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline"}
_ALIGNMENTS: dict[object, JustifyMethod] = {
    "text-align:right": "right",
    "text-align:center": "center",
}
_NARROWEST = 8
_DEEPEST = 18
"""The parser drops what is nested much deeper, so such text is shown as written."""


class Layout:
    def __init__(self, console: Console) -> None:
        self._console = console

    def lines(self, block: Block) -> list[Text]:
        width = self._console.width
        if block.language is not None:
            return self._code(block.text, block.language, width, block.context)
        with contextlib.suppress(RecursionError):
            tokens = _PARSER.parse(block.text)
            if all(token.level < _DEEPEST for token in tokens):
                return self._blocks(Node(tokens), width)
        return self.wrapped(Text(sanitize(block.text)), width)

    def wrapped(self, text: Text, width: int) -> list[Text]:
        lines = list(text.wrap(self._console, max(width, _NARROWEST), overflow="fold"))
        for line in lines:
            line.rstrip()
        return lines

    def _blocks(self, parent: Node, width: int) -> list[Text]:
        lines: list[Text] = []
        for node in parent.children:
            if lines and parent.type != "list_item":
                lines.append(Text())
            lines += self._block(node, width)
        return lines

    def _block(self, node: Node, width: int) -> list[Text]:
        match node.type:
            case "heading":
                style = "bold magenta" if node.tag in ("h1", "h2") else "bold"
                return self.wrapped(self._inline(node, style), width)
            case "fence" | "code_block":
                return self._code(node.content.removesuffix("\n"), node.info.strip(), width)
            case "blockquote":
                return indented("▎ ", self._blocks(node, width - 2), "▎ ")
            case "bullet_list" | "ordered_list":
                lines = []
                for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                    mark = f"{number}. " if node.type == "ordered_list" else "• "
                    lines += indented(mark, self._blocks(item, width - len(mark)) or [Text()])
                return lines
            case "table":
                return self._table(node, width)
            case "hr":
                return [Text("─" * min(width, 40), "dim")]
        return self.wrapped(self._inline(node), width)

    def _inline(self, parent: Node, style: str = "") -> Text:
        text = Text(style=style)
        for node in parent.children:
            if node.type in ("softbreak", "hardbreak"):
                text.append("\n")
            elif node.type == "code_inline" and not self._console.color_system:
                text.append(f"`{sanitize(node.content)}`")
            elif node.type in ("text", "code_inline"):
                # Only now, since an entity or a link's %1B may have become a control.
                text.append(sanitize(node.content), "cyan" if node.type != "text" else None)
            else:
                text.append(inner := self._inline(node, _STYLES.get(node.type, "")))
                if node.type == "link" and (target := str(node.attrs["href"])) != inner.plain:
                    text.append(f" ({sanitize(target)})", "dim")
        return text

    def _code(self, code: str, language: str, width: int, context: str = "") -> list[Text]:
        source = sanitize(context + code).expandtabs(4)
        syntax = Syntax("", language or "text", theme="ansi_dark", background_color="default")
        highlighted = syntax.highlight(source + "\n")
        highlighted.justify = None
        own = list(highlighted.split("\n"))[context.count("\n") :]
        return indented("  ", [part for line in own for part in self.wrapped(line, width - 2)])

    def _table(self, node: Node, width: int) -> list[Text]:
        head, *rows = (row.children for part in node.children for row in part.children)
        if width < len(head) * (_NARROWEST + 3) and rows:
            return self._records(head, rows, width)
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, border_style="dim")
        for cell in head:
            justify = _ALIGNMENTS.get(cell.attrs.get("style"), "left")
            table.add_column(self._inline(cell), justify=justify, overflow="fold")
        for row in rows:
            table.add_row(*map(self._inline, row))
        drawn = self._console.render_lines(table, self._console.options.update(width=width))
        lines = [Text.assemble(*((part.text, part.style or "") for part in line)) for line in drawn]
        for line in lines:
            line.rstrip()
        return lines

    def _records(self, head: list[Node], rows: list[list[Node]], width: int) -> list[Text]:
        """A table with too many columns for the terminal."""
        lines = []
        for row in rows:
            lines.append(Text())
            for name, cell in zip(head, row, strict=False):
                field = Text.assemble(self._inline(name, "bold"), ": ", self._inline(cell))
                lines += self.wrapped(field, width)
        return lines[1:]


def indented(margin: str, lines: list[Text], further: str | None = None) -> list[Text]:
    """`further` is the margin of all lines but the first, and blank unless given."""
    further = " " * len(margin) if further is None else further
    return [
        Text.assemble((further if index else margin, "dim"), line)
        for index, line in enumerate(lines)
    ]
