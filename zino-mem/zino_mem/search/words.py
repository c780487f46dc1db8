"""Turns text in any script into terms, and knows those that say nothing of a subject."""
# ruff: noqa: RUF001

import re
import sqlite3
import unicodedata
from functools import cache, lru_cache

_LONGEST = 40
_HAN = "\u3400-\u9fff\U00020000-\U0003134f"
# Thai, Lao, Burmese, Khmer, kana and Hangul, whose words or endings have no spaces between them.
_UNSPACED = f"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\uac00-\ud7af{_HAN}"
_WORD = rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)"
"""Such wide ranges are slow to compile, so that waits for a text that isn't ASCII."""
_ASCII_WORD = re.compile(r"[a-z0-9]+")
_CYRILLIC_OR_GREEK = re.compile("[\u0370-\u04ff]")


# In lower case and without accents.
_ENGLISH = """a about above after again against all also am an and any are aren as at be because
been before being below between both but by can cannot could couldn d did didn do does doesn doing
don done down during each ever few for from further had hadn has hasn have haven having he her here
hers herself him himself his how i if in into is isn it its itself just ll m many may me might more
most much must my myself no nor not now of off on once only or other our ours ourselves out over own
re s same shall she should shouldn so some such t than that the their theirs them themselves then
there these they this those through to too under until up us ve very was wasn we were weren what
when where which while who whom whose why will with would wouldn you your yours yourself"""
_COURTESIES = """bye cheers goodbye hello hey hi hmm oh ok okay please sorry thank thanks thx yeah
yep yes nope bitte danke hallo bonjour merci salut gracias hola ciao grazie obrigado obrigada ola
привет спасибо пожалуиста"""
_OTHER_LANGUAGES = """aber auch auf aus bei das dass dem den der des du ein eine einen es fur ich im
ist mein meine meinen mir mit nicht oder sich sie sind und von wann warum wer wie wir wo zu
au aux avec ce cette dans de elle en est et il je la le les ma mes mon ne nous ou pas pour qu que
quel quelle qui quoi sont sur tu un une vous al como con cual cuando del donde el las lo los mi mis
para por se su una y yo che di e gli mia mio non sono da em meu minha nao o os qual um uma
een het ik mijn niet wat а в вы где да для и из к как когда ли меня мне мои мою моя мы на не нет
о он она по с ты у что это я"""

STOP = frozenset(f"{_ENGLISH} {_COURTESIES} {_OTHER_LANGUAGES}".split())

STOP_CHARACTERS = frozenset(
    "的了是我你您他她它们吗呢吧啊什么在有和这那个请谢好哪怎何私"
    + "".join(map(chr, range(0x3041, 0x30A0)))  # Hiragana, which mostly spells grammar.
)

_WEAK = """afternoon answer anything ask asked awesome call called continue cool day earlier evening
explain fine get give go going good got great help know let like lot make mention mentioned morning
need nice night one perfect really recall remember remind right said say see show something sounds
sure talk talked tell thing things think today told try use want way well"""
WEAK = frozenset(_WEAK.split())
"""These count towards a score, but are in too many requests to make a memory relevant."""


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
