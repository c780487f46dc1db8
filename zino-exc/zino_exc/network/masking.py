"""Replaces the values of secrets, in their usual encodings, with their placeholders."""

import base64
import json
import logging
import re
from collections.abc import Callable, Mapping
from urllib.parse import quote, quote_plus

_SHORTEST_BASE64 = 6


def placeholder(name: str) -> str:
    return f"{{{{secret:{name}}}}}"


class Masker:
    def __init__(self, values: Mapping[str, str]) -> None:
        self._names = {form: name for name, value in values.items() for form in _forms(value)}
        # The longest first, as one value may begin with another.
        forms = sorted(self._names, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, forms)))
        self.longest = max((len(form.encode()) for form in forms), default=0)

    def text(self, text: str) -> str:
        if not self._names:
            return text
        return self._pattern.sub(lambda found: placeholder(self._names[found[0]]), text)


def _forms(value: str) -> set[str]:
    import html  # Large, and most have no secrets.

    escaped = {json.dumps(value, ensure_ascii=only)[1:-1] for only in (True, False)}
    quoted = {quote(value), quote(value, ""), quote_plus(value)}
    forms = {value, repr(value)[1:-1], html.escape(value), *escaped, *quoted}
    forms |= {form.replace("/", "\\/") for form in escaped}
    forms |= {re.sub("%..", lambda code: code[0].lower(), form) for form in quoted}
    raw = value.encode()
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        encoded = {encode(raw).decode(), encode(raw).decode().rstrip("=")}
        # Inside longer data it can lie at three offsets; the digits at its edges then vary.
        for offset in range(3):
            first, end = (offset * 8 + 5) // 6, (offset + len(raw)) * 8 // 6
            encoded.add(encode(bytes(offset) + raw).decode()[first:end])
        forms |= {form for form in encoded if len(form) >= _SHORTEST_BASE64}
    return forms - {""}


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
