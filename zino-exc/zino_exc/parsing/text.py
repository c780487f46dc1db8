"""The text of a file, however it was saved."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from zino_common.knowledge import passages
from zino_common.knowledge.documents import unreadable
from zino_common.knowledge.passages import Passage
from zino_common.text import Unreadable, encoding_of

from .notes import Notes

T = TypeVar("T")

_SAMPLE = 8192
_CONTROLS = re.compile("[\x00-\x08\x0e-\x1f\x7f\ufeff\xad\u200b]")
_LINE_END = re.compile("\r+\n|[\r\v\f\x85\u2028\u2029]")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_FENCED = re.compile(r"\s*```\w*\n(.*\n)```\s*", re.DOTALL)
_LIGATURE = re.compile("[\ufb00-\ufb06]")


def decoded(data: bytes, notes: Notes) -> str:
    try:
        encoding = encoding_of(data)
    except Unreadable as error:
        raise unreadable(error.cause) from None
    text = _COLOUR.sub("", encoding.decode(data).replace("\0", ""))  # A log's holes.
    sample = text[:_SAMPLE].rstrip("\x1a").replace("\ufeff", "")
    if len(_CONTROLS.findall(sample)) + sample.count("\ufffd") > max(len(sample) / 20, 2):
        raise unreadable("it is not text, whatever its name says; save it as UTF-8")
    if encoding.note:
        notes.remarks.append(encoding.note)
    return tidied(text)


def tidied(text: str) -> str:
    """Spelled as it would be typed into a search."""
    text = _CONTROLS.sub("", _LINE_END.sub("\n", _COLOUR.sub("", text))).replace("\xa0", " ")
    text = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return unicodedata.normalize("NFC", text)


def unfenced(text: str) -> str:
    """Data that was copied from a chat comes in a Markdown fence."""
    return found[1] if (found := _FENCED.fullmatch(text)) else text


def grouped(items: Iterable[tuple[T, str]], span: Callable[[T, T], str]) -> Iterator[Passage]:
    """As many texts in each as fit. `span` names its place, from the first one's and the last's."""
    places: list[T] = []
    joined = ""
    for place, text in items:
        if places and len(joined) + len(text) > passages.LENGTH:
            yield from passages.at(span(places[0], places[-1]), joined)
            places, joined = [], ""
        places.append(place)
        joined += f"{text}\n"
    if places:
        yield from passages.at(span(places[0], places[-1]), joined)
