"""Turns Markdown into HTML, for markup.py. What a model wrote can format text, and link to the web.

It can't make a tag of its own, nor have anything fetched: a picture becomes a link.
"""

import re
import sys
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_MAX_NESTING = 20
_TAGS = {"strong": "b", "em": "i", "s": "s"}


def escape(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def simple(text: str) -> str:
    """Like `full`, it gives nothing for what is better shown as it is."""
    html = "".join(_flow(_parsed(text), re.split("\r\n?|\n", text))).strip("\n")
    return html if visible(html).strip() else ""


def full(text: str) -> str:
    return str(_parser().renderer.render(_parsed(text), _parser().options, {}))


def visible(html: str) -> str:
    """The text of what `simple` made."""
    text = re.sub("<[^>]*>", "", html)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _parsed(text: str) -> list["Token"]:
    """The parser drops what is nested too deeply."""
    tokens = _parser().parse(text)
    return [] if any(token.level >= _MAX_NESTING - 1 for token in tokens) else tokens


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # Not in the bridge's own process.

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            return bool(re.match("https?://[^/]", url, re.IGNORECASE))

    parser = Parser("commonmark", {"html": False, "breaks": True, "maxNesting": _MAX_NESTING})
    # A reference's definition would not be shown at all.
    return parser.enable(["strikethrough", "table"]).disable(["image", "reference"])


def _flow(tokens: list["Token"], source: list[str]) -> Iterator[str]:
    numbers: list[int | None] = []
    """Of the next item, in each list that is open."""
    gap, quotes, in_table = "", 0, False
    for token in tokens:
        kind, after = token.type, "\n" if numbers else "\n\n"
        if in_table:
            in_table = kind != "table_close"
        elif kind.endswith("list_open"):
            numbers.append(int(token.attrs.get("start", 1)) if token.tag == "ol" else None)
        elif kind.endswith("list_close"):
            numbers.pop()
            gap = "\n" if numbers else "\n\n"
        elif kind == "list_item_open":
            number = numbers[-1]
            numbers[-1] = None if number is None else number + 1
            yield gap + "    " * (len(numbers) - 1) + ("• " if number is None else f"{number}. ")
            gap = ""
        elif kind == "list_item_close":
            gap = "\n"
        elif token.tag == "blockquote":  # Only the outermost, as they can't be nested.
            quotes += token.nesting
            if (quotes, token.nesting) == (1, 1):
                yield gap + "<blockquote>"
                gap = ""
            elif not quotes:
                yield "</blockquote>"
                gap = after
        elif kind == "heading_open":
            yield gap + "<b>"
            gap = ""
        elif kind == "heading_close":
            yield "</b>"
        elif kind in ("inline", "fence", "code_block", "table_open", "hr"):
            yield gap + _leaf(token, source)
            gap, in_table = after, kind == "table_open"


def _leaf(token: "Token", source: list[str]) -> str:
    if token.type == "inline":
        return "".join(map(_inline, token.children or []))
    if token.type == "hr":
        return "———"
    if token.type == "table_open" and token.map:
        return "<pre>" + escape("\n".join(source[slice(*token.map)])) + "</pre>"
    code = escape(token.content.removesuffix("\n"))
    if language := re.match(r"[\w+-]{1,30}", token.info.strip(), re.ASCII):
        return f'<pre><code class="language-{language[0]}">{code}</code></pre>'
    return f"<pre>{code}</pre>"


def _inline(token: "Token") -> str:
    if token.type == "code_inline":
        return f"<code>{escape(token.content)}</code>"
    if token.type == "link_open":
        return '<a href="' + escape(str(token.attrs["href"])).replace('"', "%22") + '">'
    if token.type == "link_close":
        return "</a>"
    if token.tag in _TAGS:
        return f"<{'/' * (token.nesting < 0)}{_TAGS[token.tag]}>"
    return "\n" if token.tag == "br" else escape(token.content)


if __name__ == "__main__":
    render = {"simple": simple, "full": full}[sys.argv[1]]
    sys.stdout.buffer.write(render(sys.stdin.buffer.read().decode()).encode(errors="replace"))
