"""Turns text in any language into the terms that a memory is indexed and looked up by.

A word's first term is the same in whatever text it stands: its Porter stem, without case or
accents. That algorithm is frozen, so every version of the library agrees on it. The other terms
are its stems in the languages that its text may be in.
"""

import re
import unicodedata
import zlib
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from . import languages, unspaced
from .languages import ENGLISH, OTHERS, Language
from .word import Role, Word

_RULES = 1
"""Raise it with any change of code that gives a text other terms. Every index is then made anew."""
_LONGEST = 40
_ASCII_WORD = re.compile(r"[a-z0-9]+")
_FOREIGN = "°"
"""Starts the other terms of a word in Latin letters, so that they match no English stem."""
_FRONT, _UNSURE_FRONT = 5, 6
"""The shorter would join many unrelated words, should a query be in English after all."""


def split(text: str) -> list[str]:
    """Words without case or accents. Unspaced scripts give short runs of characters."""
    spaced, runs = _parts(text)
    return [*map(fold, spaced), *(term for run in runs for term in unspaced.terms(run))]


def stem(word: str) -> str:
    """The first term of one of `split`'s words."""
    return _terms(word, [], ())[0]


def fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    # By way of upper case, where Turkish's dotless i is the same letter as i.
    letters = unicodedata.normalize("NFKD", word.upper().casefold())
    bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return unicodedata.normalize("NFC", bare).replace("œ", "oe")


def of_memory(text: str) -> tuple[int, list[str]]:
    """How many words it has, and their terms."""
    spaced, runs = _parts(text)
    guess = _guess(spaced)
    fronts = (_UNSURE_FRONT, _FRONT)
    terms = {word: _terms(word, guess.possible, fronts) for word in set(spaced)}
    pieces = [term for run in runs for term in unspaced.terms(run)]
    return len(spaced) + len(pieces), [term for word in spaced for term in terms[word]] + pieces


def of_query(text: str) -> list[Word]:
    spaced, runs = _parts(text)
    guess = _guess(spaced)
    fronts = (_FRONT if any(language.by_front for language in guess.shown) else _UNSURE_FRONT,)
    stop, weak = _listed(guess.shown)
    found = []
    for word in dict.fromkeys(spaced):
        bare = fold(word)
        role = Role.STOP if bare in stop else Role.WEAK if bare in weak else Role.TELLING
        found.append(Word(_terms(word, guess.possible, fronts), role))
    return found + unspaced.words(runs) if runs else found


def is_english(text: str) -> bool:
    """Or, like a list of names, at least in its letters and in no other known language."""
    spaced, runs = _parts(text)
    foreign = sum(map(len, runs)) / 2 + sum(_script(word) not in ("LATIN", "") for word in spaced)
    return foreign <= len(spaced) / 4 and _guess(spaced).may_be_english


@cache
def version() -> int:
    """Changes when a text may get other terms. Never 0, which marks the first release's terms."""
    import Stemmer

    # Debian's build says 2.0.1 whatever its Snowball, whose releases do differ in their languages.
    library = Stemmer.version(), Stemmer.algorithms(), unicodedata.unidata_version
    tables = ENGLISH, OTHERS, languages.ALSO_ENGLISH, languages.KOREAN_PARTICLES
    return zlib.crc32(repr((_RULES, library, tables)).encode()) + 1


def clear_caches() -> None:
    """A stemmer keeps its last word."""
    _stemmer.cache_clear()


def _parts(text: str) -> tuple[list[str], list[str]]:
    """The words, in lower case but with the accents that stemmers go by, and the unspaced runs."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower()), []
    # Signs go first, as NFKC would spell some of them out and join them to their words.
    text = _letters(unicodedata.normalize("NFKC", _letters(text)))
    spaced, runs = unspaced.apart(text.replace("İ", "i").lower())
    return [word for word in spaced if word.isalnum() or fold(word)], runs  # Not a lone accent.


def _letters(text: str) -> str:
    return text.translate({ord(character): _in_word(character) for character in set(text)})


def _in_word(character: str) -> str:
    """What stands for it. Python's \\w leaves out the marks in which Indic scripts write vowels."""
    if character in "\xad\u0640" or "\ufe00" <= character <= "\ufe0f":
        return ""  # A soft hyphen, Arabic's stretching stroke, and variation selectors.
    return character if unicodedata.category(character)[0] in "LMN" else " "


class _Guess(NamedTuple):
    """The languages of a text beside English. A short one may fit several."""

    possible: list[Language]
    shown: list[Language]
    """Those of which it has a sign that isn't English too."""
    may_be_english: bool


def _guess(words: list[str]) -> _Guess:
    """By its stop words and letters."""
    distinct = set(words)
    letters = {letter for word in distinct if not word.isascii() for letter in word}
    seen = _signs().keys() & {*map(fold, distinct), *(f" {letter}" for letter in letters)}
    english = seen & _folded(ENGLISH.stop)
    if len(english) > 2 and seen == english and not letters:
        return _Guess([], [], True)
    signs = defaultdict[Language, set[str]](set)
    for sign in seen:
        for language in _signs()[sign]:
            signs[language].add(sign)
    doubtful = _folded(languages.ALSO_ENGLISH)
    firm = {k: own for k, own in signs.items() if len(own) > 1 or not own <= doubtful}
    possible = []
    for script in sorted({"LATIN", *map(_script, letters)} - {""}):
        rival = english if script == "LATIN" else set()
        found = _likeliest({k: own for k, own in firm.items() if k.script == script}, rival)
        possible += found if found or rival else _written_in(script)
    shown = [k for k in possible if k in firm and not firm[k] <= english]
    return _Guess(possible, shown, all(_weight(firm[k]) <= len(english) for k in shown))


def _listed(spoken: list[Language]) -> tuple[frozenset[str], frozenset[str]]:
    """The stop words and the weak words. English ones turn up in any language's text."""
    stop, weak = _folded(ENGLISH.stop), _folded(ENGLISH.weak)
    for language in spoken:
        stop, weak = stop | _folded(language.stop), weak | _folded(language.weak)
    return stop, weak


def _likeliest(signs: dict[Language, set[str]], english: set[str]) -> list[Language]:
    """Those with the most signs, and those with two that these and English don't account for."""
    most = max(len(english), *map(_weight, signs.values()), 0)
    # In a few words, one letter more or less decides nothing.
    best = {language for language, own in signs.items() if _weight(own) > most - 1}
    explained = english.union(*(signs[language] for language in best))
    return [k for k in OTHERS if k in best or (k in signs and _weight(signs[k] - explained) >= 2)]


def _weight(signs: set[str]) -> float:
    """A letter counts half, as names and loanwords bring theirs along."""
    return sum(0.5 if sign[0] == " " else 1 for sign in signs)


@cache
def _signs() -> dict[str, list[Language]]:
    """Stop words, and letters behind a space."""
    signs = defaultdict[str, list[Language]](list, {word: [] for word in _folded(ENGLISH.stop)})
    for language in OTHERS:
        for sign in {*map(fold, language.stop.split()), *(f" {c}" for c in language.letters)}:
            signs[sign].append(language)
    return signs


@cache
def _folded(words: str) -> frozenset[str]:
    return frozenset(map(fold, words.split()))


def _written_in(script: str) -> list[Language]:
    known = [language for language in OTHERS if language.script == script]
    return known or [Language("", script, "", by_front=True)]


def _script(word: str) -> str:
    return unicodedata.name(word[0], "").partition(" ")[0] if word[0].isalpha() else ""


def _terms(word: str, possible: list[Language], fronts: tuple[int, ...]) -> tuple[str, ...]:
    word = word[:_LONGEST]
    bare = fold(word)
    if len(bare) < 3 or (bare.isalnum() and not bare.isalpha()):
        return (bare,)
    first = _stemmer(ENGLISH.name)(bare) if bare.isascii() else bare
    script = _script(bare) if possible else None
    if not (own := [language for language in possible if language.script == script]):
        return (first,)
    stems = {_stemmer(language.name)(word) for language in own}
    if script == "ARABIC":
        stems.add(_arabic_noun(bare))
    if any(language.by_front for language in own):
        stems.update(bare[:length] for length in fronts)
    # The word itself is among them, as a stemmer may cut a longer form no further than that.
    others = [bare, *sorted(map(fold, stems))]
    mark = _FOREIGN if script == "LATIN" else ""
    return tuple(dict.fromkeys([first, *(mark + each for each in others if len(each) > 1)]))


def _arabic_noun(word: str) -> str:
    """Snowball may take a noun without its article for a verb, and keeps the t of "my" forms."""
    article = "" if "ال" in word[:3] else "ال"
    return _stemmer("arabic")(article + word).removesuffix("ت")


@cache
def _stemmer(name: str) -> Callable[[str], str]:
    import Stemmer

    return Stemmer.Stemmer(name, 0).stemWord if name in Stemmer.algorithms() else str
