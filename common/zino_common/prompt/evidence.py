"""What a turn shows to be so, against which a model's account of it can be checked."""

import re

from .attachments import request_in
from .record import Interjection, Result, Turn, answer

_SENTENCE_END = re.compile(r"(?<=[.?!؟।])\s+|(?<=[\u3002\uff01\uff1f])|\n")
_QUESTION_MARKS = ("?", "؟", "\uff1f")
_NUMBER = re.compile(r"\d+(?:[.:]\d+)*")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u2e80-\ud7ff]")
_WORD = re.compile(r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0963\u0971-\u0dff]){3,}")
"""With the marks in which Indic scripts write their vowels, which \\w leaves out."""
_DETAIL = re.compile(r"\d|\w[/@.]\w")
_PATH = re.compile(r"/[\w/.-]*\w")
_FRONT = 5


def sentences(text: str) -> list[str]:
    return [each for part in _SENTENCE_END.split(text) if (each := " ".join(part.split()))]


def user_words(turn: Turn) -> str:
    """Without an attachment, a quoted report or a job's findings, which are someone else's."""
    steers = (s.text for s in turn.steps if isinstance(s, Interjection) and s.sender == "user")
    return "\n".join([request_in(turn.message), *steers])


def statements(turn: Turn) -> list[str]:
    """The user's sentences that aren't questions."""
    return [each for each in sentences(user_words(turn)) if not each.endswith(_QUESTION_MARKS)]


def finding(turn: Turn) -> str:
    """The answer, if a tool has given it grounds. Any other may be a guess."""
    return answer(turn.steps) if any(isinstance(step, Result) for step in turn.steps) else ""


def tells(turn: Turn) -> bool:
    """Whether it is more than a question and an answer from the model's own head."""
    return bool(statements(turn) or finding(turn))


def numbers(text: str) -> set[str]:
    """A version, an address or a time of day is one."""
    return {each.lstrip("0") for each in _NUMBER.findall(_THOUSANDS.sub("", text))}


def terms(text: str) -> set[str]:
    """Its numbers, its paths, and the fronts of its longer words, which inflection leaves alone."""
    words = _WORD.findall(_UNSPACED.sub(" ", text))
    telling = (word.casefold() for word in words if len(word) > 3 or _is_short_name(word))
    fronts = {word[:_FRONT] if len(word) > _FRONT else word.removesuffix("s") for word in telling}
    return (fronts | numbers(text) | {*_PATH.findall(text), *_UNSPACED.findall(text)}) - {"user"}


def _is_short_name(word: str) -> bool:
    return word[0].isupper() and word not in (
        "The",
        "You",
        "Our",
        "His",
        "Her",
        "Its",
        "And",
        "But",
    )


def details(sentence: str) -> set[str]:
    """The terms of its numbers, paths and addresses, and of what may be names."""
    words = enumerate(sentence.split())
    return terms(" ".join(w for n, w in words if _DETAIL.search(w) or (n and w[0].isupper())))
