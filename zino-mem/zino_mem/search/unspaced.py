"""Terms for scripts that have no spaces between words, or, in Korean, before their endings.

No stemmer serves them, so they are matched by short runs of characters.
"""

import re
from collections.abc import Iterator
from functools import cache

from .languages import CHINESE, JAPANESE, KOREAN, KOREAN_PARTICLES, KOREAN_STOP_FRONTS, Language
from .word import Role, Word

_HAN = "\u3005\u3400-\u9fff\U00020000-\U0003134f"
_HIRAGANA = "\u3041-\u3096"
_KATAKANA = "\u30a1-\u30fa\u30fc"
_HANGUL = "\uac00-\ud7af"
_THAI_AND_OTHERS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
"""Lao, Burmese and Khmer."""
_SCRIPTS = (_HAN, _HIRAGANA, _KATAKANA, _HANGUL, _THAI_AND_OTHERS)


def apart(text: str) -> tuple[list[str], list[str]]:
    """The words of other scripts, and the runs of each of these."""
    if max(text, default="") < "\u0e00":
        return text.split(), []  # Such wide ranges are slow to compile.
    run = "|".join(f"[{script}]+" for script in _SCRIPTS)
    return re.sub(run, " ", text).split(), re.findall(run, text)


def terms(run: str) -> list[str]:
    if _is(_HAN, run):
        return [*_pieces(run, 2), *run] if len(run) > 1 else [run]
    if _is(_KATAKANA, run):
        return _katakana(run)
    if _is(_HANGUL, run):
        return [*_pieces(run, 2), *_syllable(run)]
    return _pieces(run, 2)


def words(runs: list[str]) -> list[Word]:
    japanese = any(_is(_HIRAGANA + _KATAKANA, run) for run in runs)
    found: list[Word] = []
    for run in dict.fromkeys(runs):
        if _is(_HAN, run):
            found += _of_ideographs(run, JAPANESE if japanese else CHINESE)
        elif _is(_HANGUL, run):
            found += _of_korean(run)
        elif _is(_KATAKANA, run):
            first, *rest = _katakana(run)
            found += [Word((first,), Role.TELLING), *_each(rest, Role.WEAK)]
        else:  # Hiragana mostly spells grammar.
            found += _each(terms(run), Role.STOP if _is(_HIRAGANA, run) else Role.TELLING)
    return found


def _of_ideographs(run: str, language: Language) -> Iterator[Word]:
    """Most words have two characters, but where each starts is unknown, so both places count."""
    stop, weak = _set(language.stop), _set(language.weak)
    # Japanese has its grammar in hiragana, so a longer run is a compound.
    parts = [run] if language is JAPANESE else re.split(_any_of(language), run)
    for part in filter(None, parts):
        if part in stop:
            yield from _each(terms(part), Role.STOP)
            continue
        if part not in weak:
            pairs = _pieces(part, 2)
            for start in range(0, len(pairs), 2):
                yield Word(tuple(pairs[start : start + 2]), Role.TELLING)
        yield from _each(terms(part), Role.WEAK)
    # What was taken for a word by itself may be half of one.
    yield from _each([p for p in _pieces(run, 2) if not any(w in p for w in stop)], Role.WEAK)


def _of_korean(word: str) -> Iterator[Word]:
    """Its meaning is at its front, and its grammar follows."""
    first, *rest = _pieces(word, 2)
    fronts = (first, *_syllable(word))
    stop = {word, fronts[-1]} & _set(KOREAN.stop)
    if stop or word.startswith(tuple(_set(KOREAN_STOP_FRONTS))):
        yield Word(fronts, Role.STOP)
    else:
        yield Word(fronts, Role.WEAK if first in _set(KOREAN.weak) else Role.TELLING)
        yield from _each([pair for pair in rest if pair not in _set(KOREAN_PARTICLES)], Role.WEAK)


def _syllable(word: str) -> list[str]:
    """A Korean noun of one syllable, if a particle follows. No pair holds just that."""
    return [word[0]] if word[1:] in _set(KOREAN_PARTICLES) else []


def _katakana(run: str) -> list[str]:
    """It spells sounds, so a pair says little. A last long vowel is written or not, by taste."""
    return _pieces(run.rstrip("ー") or run, 3)


def _pieces(run: str, size: int) -> list[str]:
    return [run[start : start + size] for start in range(max(len(run) - size, 0) + 1)]


def _each(pieces: list[str], role: Role) -> list[Word]:
    return [Word((piece,), role) for piece in pieces]


def _is(script: str, run: str) -> bool:
    return re.match(f"[{script}]", run) is not None


@cache
def _set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


@cache
def _any_of(language: Language) -> str:
    longest_first = sorted(f"{language.stop} {language.weak}".split(), key=len, reverse=True)
    return f"({'|'.join(longest_first)})"
