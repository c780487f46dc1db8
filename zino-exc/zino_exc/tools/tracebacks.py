"""Leaves out of Python's tracebacks what doesn't help to mend the code."""

import re

_START = "Traceback (most recent call last):\n"
_LIBRARY_FRAME = re.compile(
    r'^  File "(?:/usr/(?:local/)?lib/python|/packages/python/|<frozen )[^"\n]*", line \d+, in .*\n'
    r"(?:    .*\n)*",
    re.MULTILINE,
)
_UNDERLINE = re.compile(r"^ {4,}+[~^]++\n", re.MULTILINE)
_OWN_FRAME = re.compile(r'^  File "/run/zino/\w+\.py", (line \d+)(?:, in <module>)?', re.MULTILINE)


def shortened(errors: str) -> str:
    before, start, rest = errors.partition(_START)
    rest = _UNDERLINE.sub("", _LIBRARY_FRAME.sub("", rest))
    return before + start + _OWN_FRAME.sub(r"  \1", rest)
