"""Tidies a program's output for the model."""

import re
from collections.abc import Callable

_CONTROLS = "\x1b\r\b\a"
_TO_LINE_START = re.compile(r"\x1b\[[01]?G")
_CODE = re.compile(
    r"""\x1b(?: \[ [0-?]{0,100} [ -/]{0,4} [@-~]                 # colours and movements
              | [\]P^_X] [^\a\x1b\n]{0,4096} (?:\a|\x1b\\)       # titles and links
              | [ -/]{0,4} [0-~] )?                              # character sets and modes
        | \a""",
    re.VERBOSE,
)
_TRACEBACK = "Traceback (most recent call last):\n"
_LIBRARY_FRAME = re.compile(
    r'^  File "(?:/usr/(?:local/)?lib/python|/packages/python/|<frozen )[^"\n]*", line \d+, in .*\n'
    r"(?:    .*\n)*",
    re.MULTILINE,
)
_UNDERLINE = re.compile(r"^ {4,}+[~^]++\n", re.MULTILINE)
_OWN_FRAME = re.compile(r'^  File "/run/zino/\w+\.py", (line \d+)(?:, in <module>)?', re.MULTILINE)


def plain(output: str, mask: Callable[[str], str]) -> str:
    """As a terminal would leave it: no codes, and each line in its last state.

    It must be masked again, since a code may have split a secret. It is masked first too, or a
    secret with a CRLF in it would no longer be recognised.
    """
    if not any(control in output for control in _CONTROLS):
        return output
    text = _CODE.sub("", _TO_LINE_START.sub("\r", mask(output))).replace("\r\n", "\n")
    if "\r" not in text and "\b" not in text:
        return text
    return "\n".join(map(_last_state, text.split("\n")))


def _last_state(line: str) -> str:
    # A redraw replaces all of the line: the end of a longer one before it would only mislead.
    line = line.rstrip("\r").rpartition("\r")[2].rstrip("\b")
    if "\b" not in line:
        return line
    kept: list[str] = []
    for character in line:
        if character == "\b":
            del kept[-1:]
        else:
            kept.append(character)
    return "".join(kept)


def short_traceback(errors: str) -> str:
    """Without what doesn't help to mend Python code."""
    before, start, rest = errors.partition(_TRACEBACK)
    rest = _UNDERLINE.sub("", _LIBRARY_FRAME.sub("", rest))
    return before + start + _OWN_FRAME.sub(r"  \1", rest)
