"""Bytes as text. Beautiful Soup's UnicodeDammit, with chardet, judges the encoding.

Two kinds of file never reach it, as it misreads them without a sign: UTF-8 with a few damaged
bytes, and UTF-16 without a mark.
"""

import codecs
import errno
import io
import os
import re
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, TextIO

from .errors import ZinoError

if TYPE_CHECKING:
    from bs4 import UnicodeDammit

HEAD_BYTES = 65536
"""As much of a file's start as tells text from other data."""

# chardet takes 1.5 s for a megabyte, so the library is given a sample.
_SAMPLE_BYTES = 6144
_DECLARATION_BYTES = 2048
_BLOCK_BYTES = 128
_SEARCHED_BYTES = 16 * 1024 * 1024
_MOST_DAMAGE = 0.02
"""The share of its bytes that a text may lose, and still be read."""
_BEYOND_ASCII = bytes(range(128, 256))

# chardet and labels name the narrowest encoding that fits, and chardet takes short Windows texts
# for their rare relatives. The library is told to try these in their place, as browsers do.
_ALIASES = {
    **dict.fromkeys(
        ("ISO-8859-1", "iso-8859-1", "ISO-8859-9", "Windows-1254", "MacRoman", "Johab"),
        "windows-1252",
    ),
    **dict.fromkeys(("SHIFT_JIS", "shift_jis", "windows-31j"), "cp932"),
    **dict.fromkeys(("GB2312", "gb2312", "gbk"), "gb18030"),
    **dict.fromkeys(("EUC-KR", "euc-kr", "euc_kr"), "cp949"),
    **dict.fromkeys(("TIS-620", "tis-620", "windows-874"), "cp874"),
    "MacCyrillic": "windows-1251",
    "utf-16": "utf-8",  # Markup that can be read as ASCII is wrong to say so.
}
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_HOLE = re.compile(b"\0{8,}")
"""What `copytruncate` or a crash leaves in a log."""


class Unreadable(ZinoError):
    cause = "it is not text in UTF-8, nor in an encoding that can be told; save it as UTF-8"

    def __init__(self, name: str = "") -> None:
        super().__init__("bad_request", f"cannot read {name}: {self.cause}" if name else self.cause)


class Encoding(NamedTuple):
    name: str
    """With its byte order, so that a mark is a character like any other, and is written back."""
    guessed: bool = False
    damaged: bool = False
    """Whether no encoding fits all of it."""

    @property
    def note(self) -> str:
        if self.damaged:
            return "not all of it is UTF-8; what can't be read is shown as \ufffd"
        return f"not UTF-8; read as {self.name}, which is a guess" if self.guessed else ""

    def decode(self, data: bytes) -> str:
        """Without the mark. A damaged character is U+FFFD."""
        return data.decode(self.name, "replace").removeprefix("\ufeff")


UTF_8 = Encoding("utf-8")


def encoding_of(
    source: bytes | BinaryIO, declared: str | None = None, *, refuse: bool = True
) -> Encoding:
    """Only a mark outranks what is `declared`. A file stays where it is. Raises Unreadable."""
    sample, searched = _sample(io.BytesIO(source) if isinstance(source, bytes) else source)
    if not declared and (wide := _unmarked_utf16(sample[:_DECLARATION_BYTES])):
        return Encoding(wide, guessed=True)
    if declared in (None, "utf-8") and not sample.startswith(_WIDE_MARKS):
        # The library's own first step, taken here because loading it costs 40 ms and 11 MiB.
        # It also gives UTF-8 up for one cut character, which any log may have.
        lost = _lost(sample)
        if not lost or _is_mostly_intact(sample):
            return Encoding("utf-8", damaged=bool(lost))
    if sample.startswith(codecs.BOM_UTF32_LE):  # Debian 12's version takes it for UTF-16's.
        return Encoding("utf-32le")
    found = _judged(sample)
    if stated := found.detector.sniffed_encoding or declared:
        return Encoding(_ALIASES.get(stated, stated))
    if found.contains_replacement_characters or not found.original_encoding:
        if refuse and _lost(sample) > max(searched * _MOST_DAMAGE, 1):
            raise Unreadable
        return Encoding("utf-8", damaged=True)
    in_markup = found.find_codec(found.detector.declared_encoding or "")
    return Encoding(found.original_encoding, guessed=found.original_encoding != in_markup)


def decode_text(data: bytes, name: str = "") -> str:
    """Raises Unreadable, which calls the data by that name."""
    try:
        return encoding_of(data).decode(data)
    except Unreadable:
        raise Unreadable(name) from None


def glimpse(data: bytes) -> str:
    """For a name, a hint or a first line, where U+FFFD says enough of what can't be read."""
    return encoding_of(data, refuse=False).decode(data)


def with_plain_ends(text: str) -> str:
    """A lone CR ends a line only where nothing else does, as a progress bar has them too."""
    return text.replace("\r\n" if "\n" in text else "\r", "\n")


def opened(file: BinaryIO, *, refuse: bool = True) -> tuple[TextIO, Encoding] | None:
    """For a file of any size. None if it is binary. Raises Unreadable."""
    file.seek(0)
    if file.read(4) == bytes(4):
        while (block := file.read(HEAD_BYTES)) and not (rest := block.lstrip(b"\0")):
            _pass_hole(file)
        if not block:
            return None
        start = file.tell() - len(rest)
    else:
        start = 0
    file.seek(start)
    if is_binary(head := file.read(HEAD_BYTES)):
        return None
    file.seek(start)
    encoding = encoding_of(file, refuse=refuse)
    if head.startswith(mark := "\ufeff".encode(encoding.name, "ignore")):
        file.seek(start + len(mark))
    stream = io.BufferedReader(_Stream(file, drops_nuls=not head.startswith(_WIDE_MARKS)))
    has_cr_ends = b"\r" in head and b"\n" not in head
    newline = None if has_cr_ends else "\n"
    return io.TextIOWrapper(stream, encoding.name, "replace", newline), encoding


def without_holes(data: bytes) -> bytes:
    return data if data.startswith(_WIDE_MARKS) else _HOLE.sub(b"", data)


def is_binary(head: bytes, *, holes: bool = True) -> bool:
    """Whether it has NULs other than those of UTF-16 or UTF-32, and a log's `holes`."""
    if b"\0" not in head or head.startswith(_WIDE_MARKS):
        return False
    rest = without_holes(head) if holes else head
    return not rest or b"\0" in rest


class _Stream(io.RawIOBase):
    """Closing it leaves the file open."""

    def __init__(self, file: BinaryIO, *, drops_nuls: bool) -> None:
        self._file, self._drops_nuls = file, drops_nuls

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while block := self._file.read(len(buffer)):
            if block := block.translate(None, b"\0") if self._drops_nuls else block:
                break
            _pass_hole(self._file)
        buffer[: len(block)] = block
        return len(block)


def _pass_hole(file: BinaryIO) -> None:
    """It may be as large as the log once was. Where the system can't skip it, it is read."""
    try:
        file.seek(file.tell(), os.SEEK_DATA)
    except (OSError, ValueError) as error:
        if getattr(error, "errno", None) == errno.ENXIO:  # It lasts to the end.
            file.seek(0, os.SEEK_END)


def _judged(sample: bytes) -> "UnicodeDammit":
    import logging

    from bs4 import UnicodeDammit

    logging.getLogger("bs4.dammit").disabled = True  # It warns of what Unreadable says.
    judge = type("Judge", (UnicodeDammit,), {"CHARSET_ALIASES": _ALIASES})
    found: UnicodeDammit = judge(sample, user_encodings=["utf-8"], is_html=True)
    return found


def _lost(data: bytes) -> int:
    """How many bytes are not UTF-8."""
    return len(data) - len(data.decode(errors="ignore").encode())


def _is_mostly_intact(sample: bytes) -> bool:
    """Beyond ASCII, by characters or else by lines, as a log may have one line of junk."""
    intact = sample.decode(errors="ignore")
    if _lost(sample) < len(intact) - len(intact.encode("ascii", "ignore")):
        return True
    are_damaged = [bool(_lost(line)) for line in sample.splitlines() if not line.isascii()]
    return sum(are_damaged) * 2 < len(are_damaged)


def _unmarked_utf16(start: bytes) -> str | None:
    """The library takes it for UTF-8, as NULs are valid there, and then Ł reads as A."""
    start = start.rstrip(b"\0")
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) <= 2 * min(even, odd) + 1 or start.startswith(_WIDE_MARKS):
        return None
    name = "utf-16be" if even > odd else "utf-16le"
    # Among stray NULs in other text, the spaces would not survive as spaces.
    kept = sum(map(start.decode(name, "replace").count, " \n"))
    fits = kept * 4 > sum(map(start.count, b" \n")) or max(even, odd) > len(start) / 4
    return name if fits else None


def _sample(file: BinaryIO) -> tuple[bytes, int]:
    """The start and the stretches beyond ASCII, and how many bytes they were taken from."""
    start = file.tell()
    sample = last = file.read(_DECLARATION_BYTES)
    for _ in range(_SEARCHED_BYTES // _BLOCK_BYTES):
        if len(sample) >= _SAMPLE_BYTES or not (block := file.read(_BLOCK_BYTES)):
            break
        if not (block.isascii() and last[-1:].isascii()):
            sample += block
        last = block
    searched = file.tell() - start
    file.seek(start)
    return _whole_characters(sample), searched


def _whole_characters(sample: bytes) -> bytes:
    """A sample may be cut anywhere, and so may a file, as by `head -c`."""
    if len(sample) < 64:
        return sample
    if not (whole := sample.rstrip(_BEYOND_ASCII)).isascii():
        return whole
    if len(sample) - len(whole) < 64:
        return sample
    return sample.rstrip(_BEYOND_ASCII[:64])[:-1]  # A script without spaces.
