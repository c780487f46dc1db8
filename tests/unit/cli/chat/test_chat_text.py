import random

import pytest
from rich.console import Console

from zino_cli.chat.blocks import MAX_CHARACTERS, Block, Blocks
from zino_cli.chat.markdown import Layout

PARTS = ["word ", "\n", "\n\n", "- ", "1. ", "  ", "```", "```py", "~~~", "> ", "# ", "|", "|-|"]
PARTS += ["**", "`", "[a](b)", "\r\n", "\t", "日本", "\x1b[2J", "&#13;", "<i>", "\x0c", "\u2028"]


def cut(text, size):
    blocks = Blocks()
    pieces = (text[start : start + size] for start in range(0, len(text), size))
    return [block for piece in pieces for block in blocks.feed(piece)] + blocks.end()


def laid_out(text, width=40):
    layout = Layout(Console(width=width))
    return [line for block in cut(text, 5) for line in layout.lines(block)]


def test_any_text_is_cut_alike_however_it_arrives_and_fits_the_width():
    rng = random.Random(1)
    for _ in range(150):
        text = "".join(rng.choices(PARTS, k=30))
        assert cut(text, 1) == cut(text, 7) == cut(text, len(text))
        for line in laid_out(text):
            assert line.cell_len <= 40
            assert not set(line.plain) & set("\x1b\r\n\t\x0c")


@pytest.mark.parametrize("opening", ["", "```\n", "|a|b|\n|-|-|\n"])
@pytest.mark.parametrize("unit", ["x", "x ", "x\n", "- x\n", "|x|y|\n", "  x\n\n"])
def test_what_is_drawn_again_stays_small_and_nothing_is_lost(opening, unit):
    blocks = cut(opening + unit * 20_000, 50)
    assert max(len(block.text + block.context) for block in blocks) <= 3 * MAX_CHARACTERS
    assert sum(block.text.count("x") for block in blocks) == 20_000


def test_a_string_stays_a_string_across_the_parts_of_long_code():
    lines = laid_out('```python\ns = """\n' + "import os\n" * 30 + '"""\n```')
    assert len(lines) == 32
    assert lines[1].spans == lines[30].spans != laid_out("```python\nimport os")[0].spans


@pytest.mark.parametrize("mark", ["*", "> ", "- "])
def test_deep_nesting_keeps_its_text(mark):
    assert "deep" in "".join(line.plain for line in laid_out(mark * 900 + "deep" + mark * 900))


def test_only_unsettled_text_can_be_retracted():
    blocks = Blocks()
    assert blocks.feed("Old.\n\nGood\nbad") == [Block("Old.\n")]
    assert blocks.retract(3)
    blocks.feed("better")
    assert blocks.open() == Block("Good\nbetter")
    assert not blocks.retract(12)
