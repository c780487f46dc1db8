"""Replaces the values of secrets, however they are escaped or encoded, with their placeholders."""

import base64
import logging
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property

from . import escaped_forms

_SHORTEST_ENCODED = 6
_HEAD = 12


def placeholder(name: str) -> str:
    return f"{{{{secret:{name}}}}}"


class Masker:
    def __init__(self, values: Mapping[str, str]) -> None:
        self._forms = [(name, form) for name, value in values.items() for form in _forms(value)]
        sizes = (len(value.encode(errors="surrogateescape")) for value in values.values())
        self.longest = escaped_forms.MOST_PER_BYTE * max(sizes, default=0)

    def text(self, text: str) -> str:
        found = [(*span, name) for name, form in self._forms for span in form.find(text)]
        pieces, at = [], 0
        # The longest first, as one value may begin with another.
        for start, end, name in sorted(found, key=lambda each: (each[0], -each[1])):
            if end > at:
                pieces += [text[at:start], placeholder(name)]
                at = end
        return "".join([*pieces, text[at:]])


class _Form:
    """The pattern of a long value is slow to compile, so that waits until its head turns up."""

    def __init__(self, text: str, spelled: Callable[[str], str]) -> None:
        self._text, self._spelled = text, spelled
        self._head = re.compile(spelled(text[:_HEAD]))

    @cached_property
    def _whole(self) -> re.Pattern[str]:
        return re.compile(self._spelled(self._text))

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        if head := self._head.search(text):
            yield from (found.span() for found in self._whole.finditer(text, head.start()))


def _forms(value: str) -> list[_Form]:
    raw = value.encode(errors="surrogateescape")
    encoded = {raw.hex(), raw.hex().upper()}
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        encoded |= {encode(raw).decode(), encode(raw).decode().rstrip("=")}
        # Inside longer data it can lie at three offsets; the digits at its edges then vary.
        for offset in range(3):
            first, end = (offset * 8 + 5) // 6, (offset + len(raw)) * 8 // 6
            encoded.add(encode(bytes(offset) + raw).decode()[first:end])
    forms = [
        _Form(each, escaped_forms.of_digits) for each in encoded if len(each) >= _SHORTEST_ENCODED
    ]
    return [_Form(value, escaped_forms.of_text), *forms] if value else []


def mask_logs(mask: Callable[[str], str]) -> None:
    """Pass every record, from any logger, through `mask` before a handler sees it."""
    make, formatter = logging.getLogRecordFactory(), logging.Formatter()

    def masked(*args: object, **keywords: object) -> logging.LogRecord:
        record = make(*args, **keywords)
        # The journal's handler would store the arguments and the exception as fields too.
        record.msg = record.message = mask(formatter.format(record))
        record.args = record.exc_info = record.exc_text = record.stack_info = None
        return record

    logging.setLogRecordFactory(masked)
