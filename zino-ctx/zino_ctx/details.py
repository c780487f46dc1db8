"""Makes up for a small model's summary, which leaves out names and numbers, and invents some."""

import re

from zino_common.prompt import evidence, tokens

_NO_PROSE = re.compile(r'\s*(?:[{[]"|</?(?:tool_call|text)>|```)')
_OPENING = re.compile(r"^[\s*#•-]*(?:(?:\w+ )?\d+[.):]\s|(?:User|Found|Topic): )?")
_LONGEST_SENTENCE = 300


def completed(summary: str, source: str, sentences: list[str], room: int) -> str:
    """The summary's lines and the source's sentences that hold the most details for their size.

    The sentences come first, since what is said later is taken to hold.
    """
    known = evidence.terms(source)
    written = [line for line in summary.splitlines() if _is_borne_out(line, known)]
    said = list(map(_bare, sentences))
    quotable = [
        sentence
        for place, sentence in enumerate(sentences)
        if len(sentence) <= _LONGEST_SENTENCE and not _is_corrected(said[place], said[place + 1 :])
    ]
    details = set[str]().union(*map(evidence.details, said))
    terms = {line: evidence.terms(_bare(line)) for line in [*quotable, *written]}
    missing, own = set(details), set(written)

    def worth(line: str) -> float:
        """One without details counts only if the model chose it."""
        plain = 0.6 if line in own and not terms[line] & details else 0
        return (len(terms[line] & missing) or plain) / (len(line) + 20)

    left, chosen = dict.fromkeys([*written, *quotable]), set[str]()
    while left and worth(best := max(left, key=worth)):
        del left[best]
        if (size := tokens.estimate(best + "\n")) <= room:
            room -= size
            missing -= terms[best]
            chosen.add(best)
    return "\n".join(line for line in terms if line in chosen)


def _is_borne_out(line: str, known: set[str]) -> bool:
    terms = evidence.terms(bare := _bare(line))
    if not bare or _NO_PROSE.match(line) or not evidence.numbers(bare) <= known:
        return False
    return len(terms - known) <= max(len(terms) / 2, 3)


def _bare(line: str) -> str:
    return _OPENING.sub("", line)


def _is_corrected(sentence: str, later: list[str]) -> bool:
    """Whether a later one may be of the same thing, with another number of the same shape."""

    def shapes(numbers: set[str]) -> set[str]:
        return {re.sub(r"\d+", "0", number) for number in numbers}

    if not (own := evidence.numbers(sentence)):
        return False
    subject = evidence.terms(sentence) - own
    return any(
        shapes(own - (other := evidence.numbers(each))) & shapes(other - own)
        and _may_be_one(subject, evidence.terms(each) - other)
        for each in later
    )


def _may_be_one(subject: set[str], other: set[str]) -> bool:
    """Two that differ in just a word each, as a name, are of two things."""
    are_parallel = len(subject - other) == len(other - subject) == 1 and len(subject & other) > 1
    return bool(subject & other) and not are_parallel
