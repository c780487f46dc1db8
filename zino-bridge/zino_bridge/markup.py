"""Renders a message's blocks as HTML.

Markdown is parsed in a process of its own: the parser would hold 2 MB for good, and a model's
text could keep it busy.
"""

import re
from collections.abc import Sequence
from typing import Literal

from zino_common.errors import ZinoError

from . import child, markdown
from .markdown import escape
from .service import Block

_MAY_BE_FORMATTED = re.compile(r"[*_`~\[<>#|&\\=+]|^\s*(-|\d+[.)])|^(    |\t)", re.MULTILINE)


async def simple_html(blocks: Sequence[Block]) -> str:
    """With only b, i, s, a, code, pre and blockquote. White space counts, as in plain text."""
    return "\n\n".join([await _formatted(block, "simple") or _simple(block) for block in blocks])


async def full_html(blocks: Sequence[Block]) -> str:
    """With paragraphs, headings, lists and tables."""
    return "".join([await _formatted(block, "full") or _full(block) for block in blocks])


def unformatted_html(blocks: Sequence[Block]) -> str:
    """As `full_html`, but Markdown is shown as it was written."""
    return "".join(map(_full, blocks))


def _simple(block: Block) -> str:
    return f"<pre>{escape(block.text)}</pre>" if block.kind == "verbatim" else escape(block.text)


def _full(block: Block) -> str:
    if block.kind == "verbatim":
        return f"<pre><code>{escape(block.text)}</code></pre>"
    return "<p>" + escape(block.text).replace("\n", "<br>") + "</p>"


async def _formatted(block: Block, style: Literal["simple", "full"]) -> str:
    """Nothing, for what is better shown as it is."""
    if block.kind != "markdown" or not _MAY_BE_FORMATTED.search(block.text):
        return ""
    try:
        return await child.run(markdown.__name__, style, given=block.text.encode(errors="replace"))
    except ZinoError:
        return ""
