"""Reads what a request asks for and what an answer claims. It knows English wording only."""

import re
from dataclasses import dataclass
from decimal import Decimal

_FENCED = re.compile(r"^\s*```.*?(?:^\s*```|\Z)", re.DOTALL | re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?:])\s+|\n")
_NOT_A_CLAIM = re.compile(
    r"\?$|^\s*>|n['\u2019]t\b|\b(?:not|no|never|nothing|cannot|unable|if|once|after|when|until"
    r"|whether|would|could|should|make sure|ensure)\b",
    re.IGNORECASE,
)
_FILE = re.compile(
    r"(?<![\w@/.:-])(?:[\w.~/-]{0,200}/)?([\w-][\w.-]{0,100}\.(?:txt|md|py|sh|js|ts|json|csv|tsv|log"
    r"|ya?ml|toml|ini|conf|cfg|html?|css|xml|sql|c|h|cpp|rs|go|java|png|svg|pdf|zip|gz|tar|out|bak))"
    r"\b(?![.-]\w)"
)
_NUMBER = re.compile(r"(?<![\w.])\d{1,3}(?:,\d{3})+(?:\.\d+)?(?!\d)|(?<![\d.])\d+(?:\.\d+)?")
_LIST_MARK = re.compile(r"^\s*\d+[.)]\s", re.MULTILINE)
_ADVICE = re.compile(
    r"\bhow (?:do|can|could|should|would|does|to)\b|\b(?:explain|translate|example|difference"
    r"|what does|what(?:'s| is) an?|should|recommend|need)\b",
    re.IGNORECASE,
)
_ABOUT_THE_PAST = re.compile(
    r"\b(?:did|have|had) you\b|\bdon['\u2019]?t\b|\bdo not\b", re.IGNORECASE
)
_HOST_SUBJECT = re.compile(
    r"\b(?:ram|memory|swap|disks?|space|cpus?|cores|processors?|kernel|uptime|host ?name|ports?"
    r"|version|distro|distribution|os|load|process(?:es)?|services?|home (?:folder|directory))\b",
    re.IGNORECASE,
)
_THIS_HOST = re.compile(
    r"\b(?:(?:this|my|our|the) (?:machine|server|box|host|computer|system|laptop|pc|vm)"
    r"|here|is there|are there|(?:do|have) (?:i|we) (?:have|got)|(?:am i|are we) (?:running|on|using)"
    r"|installed|listening|(?:is|are) (?:free|left|available|open|in use)|my (?:disk|ram|home))\b",
    re.IGNORECASE,
)
_QUESTION = re.compile(r"\?|^\W*(?:how|what|which|is|are|tell|show|check|list)\b", re.IGNORECASE)
_INSTALLED = re.compile(r"\bis \S+ (?:installed|running|listening)\b", re.IGNORECASE)
_HOST_FACT = re.compile(r"\d|^(?:yes|no)\b|(?<!\S)/\w|\bis (?:not )?(?:installed|running)\b", re.I)


@dataclass(frozen=True)
class Deed:
    """A kind of thing that only a tool can do. All its texts but the last are patterns."""

    kind: str
    asked: str
    done: str
    """Its verbs, as in "I have ..."."""
    about: str
    """What the sentence must also hold, so that "I wrote a poem" is no claim."""
    tools: tuple[str, ...]
    in_code: str | None
    """What code that does it holds. None if no code in the sandbox can."""
    missing: str
    """What is wrong, if it is claimed and not done."""


_A_FILE = rf"\b(?:files?|folders?|director(?:y|ies)|workspace)\b|{_FILE.pattern}"

DEEDS = (
    Deed(
        "schedule",
        r"\bremind me (?!(?:what|who|where|when|how|which|of|why)\b)|\bschedule (?:a|an|it|the|this)\b"
        r"|\bset (?:up )?an? (?:\w+ )?(?:reminder|job)|^(?:every|each) ",
        r"scheduled|set(?: up)?|created|added",
        r"\b(?:remind|scheduled|job\b|alarm|timer)",
        ("job", "host_run", "host_edit"),
        None,
        "nothing was scheduled",
    ),
    Deed(
        "remember",
        r"(?<!you )\bremember\b(?! (?:what|who|where|when|how|which)\b)|\bkeep in mind\b"
        r"|\bmake a note\b|\bnote (?:that|down)\b",
        r"saved|stored|added|recorded",
        r"\b(?:to|in) (?:my |your |long-term )*memory\b",
        ("memory_save", "note", "rule"),
        None,
        "nothing was saved to memory",
    ),
    Deed(
        "send",
        r"\b(?:send|e?-?mail|text|book|order|post|call)\b",
        r"sent|e?-?mailed|texted|posted|booked|ordered",
        r"",
        ("mail", "fetch", "message", "host_run"),
        r"https?:|smtp",
        "nothing was sent",
    ),
    Deed(
        "host",
        r"\b(?:re(?:start|boot|load)|(?:un)?install|upgrade|enable|disable|kill|shut)",
        r"re(?:started|booted|loaded)|(?:un)?installed|upgraded|enabled|disabled|killed|shut down",
        r"",
        ("host_run", "host_edit", "shell"),
        r"install|kill",
        "no tool did that",
    ),
    Deed(
        "write",
        r"\b(?:save|write|create|make|put|store|fix|mend|repair|correct|change|edit|update|delete"
        r"|remove|rename|move|copy|append|add|replace)\b",
        r"saved|written|wrote|created|stored|fixed|corrected|changed|edited|updated|modified"
        r"|deleted|removed|renamed|moved|copied|appended|added|replaced",
        rf"\bsaved\b|{_A_FILE}",
        ("write", "edit", "host_edit", "host_run", "shell"),
        r"",
        "no tool wrote {file}",
    ),
)


@dataclass
class Claim:
    deed: Deed
    verb: str
    files: list[str]


def asks_for(request: str, deed: Deed) -> bool:
    if _ABOUT_THE_PAST.search(request) or _ADVICE.match(request.strip()):
        return False
    return bool(re.search(deed.asked, request, re.IGNORECASE))


def deeds_in(answer: str, request: str) -> list[Claim]:
    """A passive, such as "it was saved", counts only for what was asked: else it is a report."""
    found = []
    for sentence in _sentences(answer):
        for deed in DEEDS:
            doer = (
                r"\bI(?:['\u2019]ve| have)?|\b(?:ha(?:s|ve) been|(?:is|are) now)"
                if asks_for(request, deed)
                else r"\bI(?:['\u2019]ve| have)?"
            )
            doer += r"|^|\b(?:and|was|were)" if asks_for(request, deed) else ""
            verb = re.search(
                rf"(?:{doer})\s*(?:\w+ly |now |just |also )?\b({deed.done})\b", sentence, re.I
            )
            if verb and re.search(deed.about, sentence, re.IGNORECASE):
                found.append(Claim(deed, verb[1].lower(), files_in(sentence)))
                break
    return found


def _sentences(answer: str) -> list[str]:
    prose = re.sub(r"[*`]", "", _FENCED.sub("", answer))
    return [each for each in _SENTENCE_END.split(prose) if not _NOT_A_CLAIM.search(each)]


def files_in(text: str) -> list[str]:
    """Their names, without folders."""
    return list(dict.fromkeys(_FILE.findall(text)))


def asks_about_host(request: str) -> bool:
    if _ADVICE.search(request) or not _QUESTION.search(request):
        return False
    return bool(
        _INSTALLED.search(request) or (_HOST_SUBJECT.search(request) and _THIS_HOST.search(request))
    )


def states_host_fact(answer: str) -> bool:
    return bool(_HOST_FACT.search(_LIST_MARK.sub("", _FENCED.sub("", answer)).strip()))


def shows_code(answer: str) -> bool:
    return bool(_FENCED.search(answer))


def numbers_in(text: str) -> list[Decimal]:
    return [Decimal(found.replace(",", "")) for found in _NUMBER.findall(text) if len(found) < 400]


def figures_beyond(answer: str, known: str) -> list[Decimal]:
    """The answer's numbers that are no known one, rounded or not."""
    sources = set(numbers_in(known)) | set(map(Decimal, re.findall(r"\d{1,400}", known)))
    stated = numbers_in(_LIST_MARK.sub("", _FENCED.sub("", answer)))

    def is_known(figure: Decimal) -> bool:
        last_place = Decimal(1).scaleb(int(figure.as_tuple().exponent))
        return figure in sources or any(abs(figure - s) < last_place for s in sources)

    return [figure for figure in dict.fromkeys(stated[:200]) if not is_known(figure)]
