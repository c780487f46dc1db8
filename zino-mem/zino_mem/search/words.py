"""Turns text in any script into terms."""

import re
import sqlite3
import unicodedata
from functools import cache, lru_cache

from .stop_words import STOP, STOP_CHARACTERS

_LONGEST = 40
_HAN = "\u3400-\u9fff\U00020000-\U0003134f"
# Thai, Lao, Burmese, Khmer, kana and Hangul, whose words or endings have no spaces between them.
_UNSPACED = f"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\uac00-\ud7af{_HAN}"
_WORD = rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)"
"""Such wide ranges are slow to compile, so that waits for a text that isn't ASCII."""
_ASCII_WORD = re.compile(r"[a-z0-9]+")
_CYRILLIC_OR_GREEK = re.compile("[\u0370-\u04ff]")


def split(text: str) -> list[str]:
    """Words without case or accents. Unspaced scripts give pairs of characters, and ideographs."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    letters = unicodedata.normalize("NFKD", text).casefold()
    bare = "".join(c for c in letters if unicodedata.category(c)[0] != "M")
    words = []
    for run, word in re.findall(_WORD, unicodedata.normalize("NFC", bare)):
        if len(run) < 2:
            words.append(run or word)
        else:
            words += [run[i : i + 2] for i in range(len(run) - 1)] + re.findall(f"[{_HAN}]", run)
    return words


def is_stop(word: str) -> bool:
    return word in STOP or not STOP_CHARACTERS.isdisjoint(word)


@lru_cache(maxsize=30_000)
def stem(word: str) -> str:
    word = word[:_LONGEST]
    if len(word) < 3 or not word.isalpha():
        return word
    if _CYRILLIC_OR_GREEK.match(word):
        return word[:3] + word[3:6].rstrip("аеиоуыьэюяαεηιουωσ")
    if not word.isascii():
        return word
    porter = _porter()
    try:
        porter.execute("INSERT INTO word VALUES (?)", (word,))
        return str(porter.execute("SELECT term FROM stem").fetchone()[0])
    finally:
        porter.rollback()


@cache
def _porter() -> sqlite3.Connection:
    """SQLite has a stemmer, but lends it only through a table."""
    db = sqlite3.connect(":memory:", check_same_thread=False)
    db.execute("CREATE VIRTUAL TABLE word USING fts5 (text, tokenize = 'porter ascii')")
    db.execute("CREATE VIRTUAL TABLE stem USING fts5vocab (word, row)")
    return db
