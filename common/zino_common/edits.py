"""Changes a file's text, and no other byte of it.

A model sees neither line ends, nor a byte-order mark, nor the encoding, so they are the file's.
The encoding is given: plans run this as root, with only the standard library.
"""

import bisect
import itertools
import os
import re
import unicodedata
from array import array
from collections.abc import Iterable, Iterator, Sequence

from .errors import ZinoError, brief

MAX_PLACES = 100_000

_MAX_GROWTH = 64 * 1024 * 1024
_MAX_COMPARISONS = 4_000_000
_DAMAGE = re.compile("[\udc80-\udcff]+")

_Change = tuple[int, int, str]
"""From where to where in the text, and what goes there."""


class OldTextMissing(ZinoError):
    """The text to replace isn't in the file, which holds `data`."""

    def __init__(self, data: bytes) -> None:
        super().__init__("not_found", "`old` is not in the file; read it, and copy exactly")
        self.data = data


class OldTextRepeated(ZinoError):
    def __init__(self, count: int) -> None:
        advice = "add lines around it, or set `all`"
        super().__init__("bad_request", f"`old` is in the file {count} times; {advice}")


def edited(data: bytes, encoding: str, old: str, new: str, *, everywhere: bool = False) -> bytes:
    """A line end or an accent in `old` matches either kind, but a CR there is meant as one."""
    file = _File(data, encoding)
    if is_literal := "\r" in old and old in file.text:
        places = list(_occurrences(old, file.text))
    elif not (places := file.places(old)):
        places, new = file.places(_apart(old)), _apart(new)
    if not places:
        raise OldTextMissing(data)
    if len(places) > 1 and not everywhere:
        raise OldTextRepeated(max(file.text.count(old), len(places)))
    if not everywhere and file.is_overlapped(*places[0]):
        raise OldTextRepeated(2)
    if len(places) > MAX_PLACES or len(places) * len(new) > _MAX_GROWTH:
        raise ZinoError("too_large", f"that is over {MAX_PLACES:,} places or 64 MiB; use bash")
    if is_literal:
        return file.changed(file.narrowed(*place, new) for place in places)
    return file.changed(change for place in places for change in file.changes(*place, new))


def rewritten(data: bytes, encoding: str, content: str) -> bytes:
    """Lines that stay keep their bytes, and new ones end as their neighbours do."""
    file = _File(data, encoding)
    if is_marked := file.text.startswith("\ufeff"):
        content = content.removeprefix("\ufeff")
    return file.changed(file.changes(int(is_marked), len(file.text), content))


def form(before: bytes, after: bytes, encoding: str) -> str:
    """What a change keeps unseen, in words. Empty for plain UTF-8."""
    texts = [data.decode(encoding, "replace") for data in (before, after)]
    traits = {
        f"the encoding {encoding}": encoding != "utf-8",
        "a byte-order mark": all(text.startswith("\ufeff") for text in texts),
        "CRLF line ends": all("\r\n" in text for text in texts),
        "CR line ends": all("\r" in text and "\n" not in text for text in texts),
    }
    return " and ".join(name for name, holds in traits.items() if holds)


class _File:
    def __init__(self, data: bytes, encoding: str) -> None:
        self._data, self._encoding = data, encoding
        try:
            self.text = data.decode(encoding, "surrogateescape")
        except UnicodeDecodeError as error:
            raise self._refusal(f"is damaged at byte {error.start:,}") from None
        self._is_damaged = bool(_DAMAGE.search(self.text))
        self._break = "\r" if "\r" in self.text and "\n" not in self.text else "\n"
        self._next_break, self._near = -1, self._break

    def places(self, old: str) -> list[tuple[int, int]]:
        """Where it is in the text, whatever the line ends."""
        ends, dropped = [], [0]
        for end in re.finditer("\r{1,2}\n", self.text):
            ends.append(end.start() - dropped[-1])
            dropped.append(dropped[-1] + len(end[0]) - 1)

        def in_text(position: int) -> int:
            return position + dropped[bisect.bisect_left(ends, position)]

        found = _occurrences(old.replace("\r\n", "\n"), self._plain(self.text))
        return [(in_text(start), in_text(stop)) for start, stop in found]

    def is_overlapped(self, start: int, stop: int) -> bool:
        """Whether the same text begins again within it, as two of three like lines do."""
        was = self.text[start:stop]
        return self.text.find(was, start + 1, stop + len(was)) >= 0

    def changes(self, start: int, stop: int, new: str) -> Iterator[_Change]:
        """Those that put `new` there, and leave alone what it repeats."""
        was, around = self.text[start:stop], self._end_near(stop)
        olds = re.findall(f"[^{self._break}]*{self._break}|[^{self._break}]+", was)
        news = re.findall(r".*\n|.+", new)
        starts = array("q", itertools.accumulate(map(len, olds), initial=start))
        ends = [_end_of(line) if line[-1] == self._break else around for line in olds]
        is_even = len(set(ends)) < 2 and not self._is_damaged and "\0" not in was
        for first, last, lines in _differences([self._seen(each) for each in olds], news, is_even):
            near = ends[first:last] or ends[max(first - 1, 0) :][:1] or [around]
            put = "".join(map(_ended, lines, itertools.chain(near, itertools.repeat(near[-1]))))
            yield self.narrowed(starts[first], starts[last], put)

    def narrowed(self, start: int, stop: int, new: str) -> _Change:
        was = self.text[start:stop]
        head = len(os.path.commonprefix([was, new]))
        tail = len(os.path.commonprefix([was[head:][::-1], new[head:][::-1]]))
        return start + head, stop - tail, new[head : len(new) - tail]

    def changed(self, changes: Iterable[_Change]) -> bytes:
        """By cutting the bytes, as some encodings have two spellings for a character."""
        pieces, texts, done, done_bytes = [], [], 0, 0
        for start, stop, new in changes:
            kept = self.text[done:start]
            kept_bytes = done_bytes + self._size(kept)
            pieces += [self._data[done_bytes:kept_bytes], self._encoded(new)]
            texts += [kept, new]
            done, done_bytes = stop, kept_bytes + self._size(self.text[start:stop])
        data = b"".join([*pieces, self._data[done_bytes:]])
        if data.decode(self._encoding, "replace") != self._shown("".join(texts) + self.text[done:]):
            raise self._refusal("can't take that change without harm to other characters")
        return data

    def _end_near(self, position: int) -> str:
        """That of the line there, or else of the one before. Positions must not go back."""
        if self._next_break < position:
            found = self.text.find(self._break, position)
            self._next_break = found if found >= 0 else len(self.text)
            at = found if found >= 0 else self.text.rfind(self._break)
            end = re.search(r"\r{0,2}\n\Z", self.text[max(at - 2, 0) : at + 1])
            self._near = end[0] if end else self._break
        return self._near

    def _plain(self, text: str) -> str:
        if self._break == "\r":
            return text.replace("\r", "\n")
        return text.replace("\r\n", "\n").replace("\r\n", "\n")

    def _seen(self, line: str) -> str:
        """As `read` shows it."""
        line = self._shown(line) if self._is_damaged else line
        return self._plain(line).replace("\0", "")

    def _shown(self, text: str) -> str:
        return text.encode(self._encoding, "surrogateescape").decode(self._encoding, "replace")

    def _size(self, text: str) -> int:
        return len(text.encode(self._encoding, "surrogateescape"))

    def _encoded(self, new: str) -> bytes:
        if self._is_damaged and not new.isascii():
            raise self._refusal("has bytes that are not, so only ASCII can be added safely")
        try:
            data = new.encode(self._encoding)
        except UnicodeEncodeError as error:
            raise self._refusal(f"so can't hold {brief(new[error.start])}") from None
        if data.decode(self._encoding) != new:
            raise self._refusal("so can't hold all of the new text")
        return data

    def _refusal(self, why: str) -> ZinoError:
        problem = f"the file is read as {self._encoding}, and {why}"
        return ZinoError("bad_request", f"{problem}; nothing was changed. iconv converts it")


def _end_of(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _ended(line: str, end: str) -> str:
    """A CRLF that was written out is meant."""
    return line[:-1] + end if _end_of(line) == "\n" else line


def _apart(text: str) -> str:
    """With accents apart from their letters, as macOS stores them."""
    return unicodedata.normalize("NFD", text)


def _occurrences(old: str, text: str) -> Iterator[tuple[int, int]]:
    """It stops once there are too many."""
    stop = 0
    for _ in range(MAX_PLACES + 1):
        if not old or (start := text.find(old, stop)) < 0:
            return
        yield start, (stop := start + len(old))


def _differences(
    olds: list[str], news: list[str], is_even: bool
) -> Iterator[tuple[int, int, Sequence[str]]]:
    """From which old line to which, and the lines in their place."""
    from difflib import SequenceMatcher

    def shared(a: list[str], b: list[str]) -> int:
        return sum(1 for _ in itertools.takewhile(bool, map(str.__eq__, a, b)))

    head = shared(olds, news)
    tail = shared(olds[head:][::-1], news[head:][::-1])
    olds, news = olds[head : len(olds) - tail], news[head : len(news) - tail]
    if 1 < len(olds) * len(news) <= _MAX_COMPARISONS:
        for kind, i, j, k, m in SequenceMatcher(None, olds, news).get_opcodes():
            if kind != "equal":
                yield head + i, head + j, news[k:m]
    elif is_even or len(olds) * len(news) <= 1:
        yield head, head + len(olds), news
    else:
        problem = "the file has mixed line ends or damaged bytes, which so large a change loses"
        raise ZinoError("too_large", f"{problem}; change it in parts, or remove it first")
