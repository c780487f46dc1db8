"""The shapes that Word and Excel both draw."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

_A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
_WITHOUT_TEXT = {"pic": "picture", "imagedata": "picture", "chart": "chart", "relIds": "diagram"}


def left_out(element: Element) -> str | None:
    """What to call it, if it is something that can't be read."""
    return _WITHOUT_TEXT.get(str(element.tag).rpartition("}")[2])


def paragraphs(drawing: Element) -> Iterator[str]:
    for paragraph in drawing.iter(f"{_A}p"):
        pieces = (each for each in paragraph.iter() if each.tag in (f"{_A}t", f"{_A}br"))
        yield "".join(each.text or " " for each in pieces)
