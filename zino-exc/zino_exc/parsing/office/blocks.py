"""A text document as headings and paragraphs, whichever program saved it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from zino_common.knowledge import passages
from zino_common.knowledge.passages import Passage

from ..text import tidied

_TABLE_PIECE = passages.LENGTH * 2 // 3 - 2
"""So short a paragraph is never cut."""

_START, _END = "\x02", "\x03"
"""Around what is struck out, until neighbours are joined. No XML can hold them."""
_TILDES = str.maketrans({_START: "~~", _END: "~~"})
_RAISED = str.maketrans("0123456789+-\u2212", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_HIGHEST_NUMERAL = 3999


@dataclass
class Block:
    text: str
    is_heading: bool = False


Cell = list[Block]
MARGINS = Block("Page header and footer", is_heading=True)


def cut(blocks: Iterable[Block]) -> Iterator[Passage]:
    heading, paragraphs = "", list[str]()
    for block in blocks:
        marked = block.text.replace(_END + _START, "").translate(_TILDES)
        if not (text := tidied(marked).rstrip()):
            continue
        if block.is_heading:
            yield from passages.section(heading, "\n\n".join(paragraphs))
            heading, paragraphs = " ".join(text.split()), []
        else:
            paragraphs.append(text)
    yield from passages.section(heading, "\n\n".join(paragraphs))


def margins(blocks: Iterable[Block]) -> list[Block]:
    """What heads and ends the pages, once. A page's number alone says nothing."""
    texts = dict.fromkeys(one_line([block]) for block in blocks)
    kept = [Block(text) for text in texts if any(map(str.isalpha, text))]
    return [MARGINS, *kept] if kept else []


def table(rows: list[list[Cell]]) -> Iterator[Block]:
    """A line for each row. The first may or may not be a header, so it is repeated as it is."""
    cells = [cell for row in rows for cell in row]
    under_top = (block for row in rows[1:] for cell in row for block in cell)
    top_has_text = any(not b.is_heading for row in rows[:1] for cell in row for b in cell[1:])
    has_sections = any(b.is_heading for b in under_top) or (
        top_has_text and any(block.is_heading for cell in rows[0] for block in cell)
    )
    if has_sections or len(cells) == len(rows):  # It only lays out the page.
        yield from (block for cell in cells for block in cell)
        return
    lines = [line for row in rows if (line := " | ".join(map(one_line, row))).strip(" |")]
    top = lines[0] if lines else ""
    piece, again = top, f"{top}\n" if len(top) < _TABLE_PIECE / 2 else ""
    for line in lines[1:]:
        if piece != top and len(piece) + len(line) >= _TABLE_PIECE:
            yield Block(piece)
            piece = again + line
        else:
            piece += f"\n{line}"
    yield Block(piece)


def one_line(blocks: Iterable[Block]) -> str:
    return " ".join(word for block in blocks for word in block.text.split())


def item(label: str, depth: int, text: str) -> str:
    """One of a list."""
    return f"{'  ' * depth}{label} {text}" if label and text.strip() else text


def link(text: str, address: str) -> str:
    is_shown = text.strip().rstrip("/") in (address.rstrip("/"), address.removeprefix("mailto:"))
    is_public = address.startswith(("http://", "https://", "mailto:"))
    return f"{text} ({address})" if text.strip() and is_public and not is_shown else text


def raised(text: str) -> str:
    """Ten to the sixth is not 106."""
    return text.translate(_RAISED)


def struck(text: str) -> str:
    return f"{_START}{text}{_END}" if text.strip() else text


def numeral(number: int, first: str) -> str:
    """In the series that begins with `first`: 1, 01, a, A, i or I."""
    if first.lower() not in ("a", "i") or not 0 < number <= _HIGHEST_NUMERAL:
        return f"{number:02}" if first == "01" else str(number)
    if first.lower() == "a":
        rounds, letter = divmod(number - 1, 26)
        return chr(ord(first) + letter) * (rounds + 1)
    letters = ""
    for symbol, worth in _ROMAN.items():
        times, number = divmod(number, worth)
        letters += symbol * times
    return letters.upper() if first.isupper() else letters
