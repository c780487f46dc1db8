"""A text that is to be forgotten, in all the ways in which it may be spelled."""

import itertools
import json
import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal
from urllib.parse import quote, unquote

from ..prompt.masks import FORGOTTEN

_SPACE = r"(?:[\s_*`-]|\\[nrt]|%20)+"
_BETWEEN_WORDS = r"(?<=[^\W_])[\s_-]+(?=[^\W_])|\s(?:[\s_-]*\s)?"
_LONG_NUMBER = r"[+(]{0,2}[0-9](?:[ ()-]{0,2}[0-9]){6,}|[0-9]{1,3}(?:,[0-9]{3}){2,}"
"""Such as a card's or a phone's, which everyone groups in another way. Dots make it another."""
_GROUPING = r"(?:[ \xa0()-]{1,2}|,(?=[0-9]{3}(?![0-9])))?"
_ESCAPE = r"\\u[0-9a-fA-F]{4}|\\[nrt]|(?:%[0-9a-fA-F]{2}){1,4}"
_LONGEST_ESCAPE = 12
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR")
"""Scripts that put no space between words, or between a word and its endings."""
_SENTENCE_END = r"(?:(?<=[.!?])[^\S\n]+(?![a-z\s])|(?<=[。！？])|\n)\s*"  # noqa: RUF001
_ABBREVIATED = r"(?<![^\s(])(?:[A-Z]\w{0,3}|\w|\d\d|(?:\w\.)+\w|ca|vs|etc|approx|bzw)\.\s+\Z"
"""A sentence may not have ended there."""
_NORMAL_FORMS: tuple[Literal["NFC", "NFD", "NFKC"], ...] = ("NFC", "NFD", "NFKC")
_WIDE_DIGITS = {ord("0") + digit: 0xFF10 + digit for digit in range(10)}
_EXCERPT = 50
_NAME_WORDS, _NAME_CHARACTERS = 5, 40
"""Where the web page cuts the name that it makes of a message."""
_LONGEST_NAME = 200
_SHORTEST_SLUG = 6


class Phrase:
    """Matches in any case and spacing, and also as JSON or a URL spells it.

    Unless `partial`, it must not be a part of a longer word. `stand_in` takes its place in names.
    """

    def __init__(self, text: str, *, partial: bool = False, stand_in: str = "forgotten") -> None:
        self.text, self.partial, self.stand_in = text, partial, stand_in
        text = text.strip()
        self._words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text))
        forms = [_SPACE.join(map(_spellings, re.split(_BETWEEN_WORDS, text)))]
        if len(self._words) > 1 and len("".join(self._words)) >= _SHORTEST_SLUG:
            forms.append("-".join(map(_spellings, self._words)))
        longest = max(self._words, key=len, default="")
        # Of JSON within JSON, with twice the backslashes.
        hint = _spellings(longest).replace(r"\\", r"\\+")
        self._is_plain_word = longest.isascii() and bool(longest) and not partial
        if re.fullmatch(_LONG_NUMBER, number := unicodedata.normalize("NFKC", text)):
            forms.append(_GROUPING.join(filter(str.isdigit, number)))
            hint, self._is_plain_word = f"{hint}|{forms[-1]}", False
        self._pattern = re.compile("|".join(forms), re.IGNORECASE)
        self._hint = re.compile(hint + "(?-i:(?![A-Za-z0-9]))" * self._is_plain_word, re.IGNORECASE)
        if not self.may_be_in(text):  # Its letters are in no normal form.
            self._hint, self._is_plain_word = re.compile(""), False

    def may_be_in(self, encoded: str) -> bool:
        """A quick test of stored JSON, which spares decoding most of it."""
        for found in self._hint.finditer(encoded):
            before = encoded[max(found.start() - _LONGEST_ESCAPE, 0) : found.start()]
            if not (self._is_plain_word and re.fullmatch(r"[^\\%]*[A-Za-z0-9]", before)):
                return True
        return False

    def is_in(self, *texts: str) -> bool:
        return any(next(self._spans(self._pattern, text), None) for text in texts)

    def longer_word_in(self, text: str) -> str | None:
        """One that only a `partial` phrase would take."""
        for found in self._pattern.finditer(text):
            if not (self.partial or _is_whole(text, *found.span())):
                before = re.findall(r"\w*\Z", text[max(found.start() - 30, 0) : found.start()])[0]
                after = re.findall(r"\w*", text[found.end() : found.end() + 30])[0]
                if (word := before + found[0] + after) not in FORGOTTEN:
                    return str(word)
        return None

    def erased(self, text: str) -> str:
        return _replaced(text, self._spans(self._pattern, text), FORGOTTEN)

    def erased_across(self, pieces: list[str]) -> list[str]:
        """Of a text that came in pieces. The marker goes where the match begins."""
        characters = list(text := "".join(pieces))
        for start, end in self._spans(self._pattern, text):
            characters[start:end] = [FORGOTTEN, *[""] * (end - start - 1)]
        ends = itertools.accumulate(map(len, pieces), initial=0)
        return ["".join(characters[start:end]) for start, end in itertools.pairwise(ends)]

    def erased_from(self, value: Any) -> Any:
        """All through a value that JSON can hold."""
        if isinstance(value, dict):
            return {self.erased(key): self.erased_from(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.erased_from, value))
        if type(value) in (int, float) and self.is_in(str(value)):
            return FORGOTTEN
        return self.erased(value) if isinstance(value, str) else value

    def without_its_sentences(self, text: str) -> str:
        """For a statement, such as a note, of which a sentence with a gap would be no use."""
        if not self.is_in(text):
            return text
        pieces, kept = _with_their_ends(self.erased(text)), []
        for before, piece in zip(["", *pieces], pieces, strict=False):
            is_unsure = any(re.search(_ABBREVIATED, each) for each in (before, piece))
            kept += [piece] * (is_unsure or FORGOTTEN not in piece)
        return "".join(kept).strip()

    def renamed(self, name: str) -> str:
        """In a name, any marks may part its words."""
        if len("".join(self._words)) < 2:
            return name
        spans = list(self._spans(self._in_name, name)) or self._cut_off(name.partition("/")[0])
        # The digest that ends a sub-agent's name is all that ties it to its parent.
        digests = [each.span() for each in re.finditer(r"(?<=-)[0-9a-f]{8}(?=/|\Z)", name)]
        is_child = "/" in name
        kept = [s for s in spans if not (is_child and any(a < s[1] <= b for a, b in digests))]
        return _replaced(name, iter(kept), self.stand_in)[: max(len(name), _LONGEST_NAME)]

    def excerpt(self, *texts: str) -> str:
        """On one line: around the first match, or else the beginning."""
        matches = ((t, span) for t in texts for span in self._spans(self._pattern, t))
        text, (start, end) = next(matches, (next(filter(None, texts), ""), (0, _EXCERPT)))
        start, end = max(start - _EXCERPT, 0), end + _EXCERPT
        return "…" * (start > 0) + " ".join(text[start:end].split()) + "…" * (end < len(text))

    @cached_property
    def _in_name(self) -> re.Pattern[str]:
        return re.compile(r"(?:[^\w/]|_)+".join(map(_spellings, self._words)), re.IGNORECASE)

    def _spans(self, pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, int]]:
        position = 0
        while found := pattern.search(text, position):
            start, end = found.span()
            marker = text.find(FORGOTTEN, max(end - len(FORGOTTEN), 0), start + len(FORGOTTEN))
            if marker < 0 and (self.partial or _is_whole(text, start, end)):
                yield start, end
                position = end
            else:
                position = start + 1

    def _cut_off(self, name: str) -> list[tuple[int, int]]:
        """Where a name that was made of a message's first words ends within the text."""
        if not re.fullmatch(r"[^\W_]+(?:-[^\W_]+)*", name):
            return []
        slug = "-".join(self._words).lower()
        for stem in (name, re.sub(r"-\d{1,3}\Z", "", name)):  # The page numbers its namesakes.
            is_cut = len(stem) == _NAME_CHARACTERS or stem.count("-") == _NAME_WORDS - 1
            for start in range(len(stem) - 3 if is_cut else 0):
                ends = len(stem) == _NAME_CHARACTERS or slug[len(stem) - start :][:1] == "-"
                if ends and stem[start - 1 : start] in ("", "-") and slug.startswith(stem[start:]):
                    return [(start, len(stem))]
        return []


class Everything(Phrase):
    """Stands for all the words of a turn."""

    def __init__(self) -> None:
        super().__init__("", partial=True)
        self._pattern = re.compile(r".+", re.DOTALL)

    def erased_from(self, value: Any) -> Any:
        return {} if isinstance(value, dict) else value and FORGOTTEN


def sentences(text: str) -> list[str]:
    return [each.strip() for each in _with_their_ends(text) if each.strip()]


def _with_their_ends(text: str) -> list[str]:
    ends = [0, *(found.end() for found in re.finditer(_SENTENCE_END, text)), len(text)]
    return [text[start:end] for start, end in itertools.pairwise(ends)]


def _spellings(word: str) -> str:
    cases = (word, word.lower(), word.upper(), word.title())
    forms = {word, *(unicodedata.normalize(form, each) for each in cases for form in _NORMAL_FORMS)}
    for old, new in (("'", "\u2019"), ("\u2019", "'"), ("ss", "ß")):
        forms |= {each.replace(old, new) for each in forms}
    forms.add(word.translate(_WIDE_DIGITS))
    encoded = {
        spelling
        for each in forms
        for spelling in (
            each,
            json.dumps(each)[1:-1],
            json.dumps(each, ensure_ascii=False)[1:-1],
            quote(each, safe="", errors="replace"),
        )
    }
    # Atomic, or each that differs only in case would be tried again for every later word.
    return f"(?>{'|'.join(map(re.escape, sorted(encoded, key=lambda e: (-len(e), e))))})"


def _is_whole(text: str, start: int, end: int) -> bool:
    """An escape counts as the character that it stands for."""
    before = _unescaped(text[max(start - _LONGEST_ESCAPE, 0) : start])
    inside, after = _unescaped(text[start:end]), _unescaped(text[end : end + _LONGEST_ESCAPE])
    joined = (before[-1:], inside[:1]), (inside[-1:], after[:1])
    return not any(all(map(_is_in_word, pair)) for pair in joined)


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        return unquote(escape[0]) if escape[0][0] == "%" else str(json.loads(f'"{escape[0]}"'))

    return re.sub(_ESCAPE, character, text)


def _is_in_word(character: str) -> bool:
    if not character or unicodedata.category(character)[0] not in "LMN":
        return False
    return not unicodedata.name(character, "").startswith(_UNSPACED)


def _replaced(text: str, spans: Iterator[tuple[int, int]], by: str) -> str:
    pieces, position = [], 0
    for start, end in spans:
        pieces += [text[position:start], by]
        position = end
    return "".join(pieces) + text[position:]
