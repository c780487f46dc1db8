"""Finds the files and figures that a text mentions."""

import re
from decimal import Decimal

FILE = re.compile(
    r"(?<![\w@/.:-])(?:[\w.~/-]{0,200}/)?([\w-][\w.-]{0,100}\.(?:txt|md|py|sh|js|ts|json|csv|tsv"
    r"|log|ya?ml|toml|ini|conf|cfg|html?|css|xml|sql|c|h|cpp|rs|go|java|png|svg|pdf|zip|gz|tar|out"
    r"|bak))\b(?![.-]\w)"
)
_FENCED = re.compile(r"^[ \t]*```.*?(?:^[ \t]*```|\Z)", re.DOTALL | re.MULTILINE)
_NUMBER = re.compile(r"(?<![\w.])\d{1,3}(?:,\d{3})+(?:\.\d+)?(?!\d)|(?<![\d.])\d+(?:\.\d+)?")
_COMMON = {"the", "for", "and", "abou", "that", "this", "with", "you", "not", "but", "has", "are"}
_LIST_MARK = re.compile(r"^[ \t]*\d+[.)]\s", re.MULTILINE)


def prose(text: str) -> str:
    """Without its code blocks, and the numbers of its lists."""
    return _LIST_MARK.sub("", _FENCED.sub("", text))


def files_in(text: str) -> list[str]:
    """Their names, without folders."""
    return list(dict.fromkeys(FILE.findall(text)))


def paths_in(text: str) -> list[str]:
    return list(dict.fromkeys(found[0] for found in FILE.finditer(text)))


def stems(text: str) -> set[str]:
    """The beginnings of its telling words."""
    return {word[:4] for word in re.findall(r"[^\W\d_]{3,}", text.lower())} - _COMMON


def numbers_in(text: str) -> list[Decimal]:
    return [Decimal(found.replace(",", "")) for found in _NUMBER.findall(text) if len(found) < 400]


def as_written(figure: Decimal, answer: str) -> str:
    """With what it is a part of, such as a hash or an address."""
    words = (word for word in re.findall(r"\w(?:[\w.,]*\w)?", answer) if figure in numbers_in(word))
    return next(words, str(figure))[:80]


def figures_beyond(answer: str, known: str) -> list[Decimal]:
    """The answer's numbers that are no known one, even rounded or cut short."""
    sources = set(numbers_in(known)) | set(map(Decimal, re.findall(r"\d{1,400}", known)))
    stated = numbers_in(prose(answer))

    def is_known(figure: Decimal) -> bool:
        last_place = Decimal(1).scaleb(int(figure.as_tuple().exponent))
        return figure in sources or any(
            -last_place / 2 <= source - figure < last_place for source in sources
        )

    return [figure for figure in dict.fromkeys(stated[:200]) if not is_known(figure)]
