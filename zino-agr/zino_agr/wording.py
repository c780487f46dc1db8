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
    r"(?<![\w@/.:-])(?:[\w.~/-]{0,200}/)?([\w-][\w.-]{0,100}\.(?:txt|md|py|sh|js|ts|json|csv|tsv"
    r"|log|ya?ml|toml|ini|conf|cfg|html?|css|xml|sql|c|h|cpp|rs|go|java|png|svg|pdf|zip|gz|tar|out"
    r"|bak))\b(?![.-]\w)"
)
_NUMBER = re.compile(r"(?<![\w.])\d{1,3}(?:,\d{3})+(?:\.\d+)?(?!\d)|(?<![\d.])\d+(?:\.\d+)?")
_LIST_MARK = re.compile(r"^\s*\d+[.)]\s", re.MULTILINE)
_FIRST_PERSON = r"\bI(?:['\u2019]ve| have)?"
_PASSIVE = r"^|\b(?:ha(?:s|ve) been|is|are|was|were|and)"
_ADVICE = re.compile(
    r"\bhow (?:do|can|could|should|would|does|to)\b|\b(?:explain|translate|example|difference"
    r"|what does|what(?:'s| is) an?|should (?:i|we)|recommend|do(?:es)? \w+ need)\b",
    re.IGNORECASE,
)
_ABOUT_THE_PAST = re.compile(r"\b(?:did|have|had|do) you\b", re.IGNORECASE)
_NOT_WANTED = re.compile(
    r"\b(?:don['\u2019]?t|do not|never|can['\u2019]?t|no need to|without) (?!forget)\w+",
    re.IGNORECASE,
)
_MEND = re.compile(
    r"(?:^|[.!?:;,] |\b(?:please|you|and|just) )(?:fix|mend|repair|correct|debug|edit|change|switch"
    r"|update|bump|raise|lower|rename(?! \S+\.\w)|replace|set(?! up| an?\b)|turn o(?:n|ff)"
    r"|make (?!(?:me|an?)\b)|sort \w+ out)\b",
    re.IGNORECASE,
)
_PROGRAM = re.compile(
    r"\b(?:write|create|make|need|want)\b[^.]{0,20}\b(?:an?|me)\b[^.]{0,30}\b(?:script|program)\b",
    re.IGNORECASE,
)
_SAVE = re.compile(
    r"\b(?:save|write|create|make|put|store|append|add|copy|export|dump|jot|stick)\b|\binto\b",
    re.IGNORECASE,
)
_COMPUTED = re.compile(
    r"\b(?:md5|sha-?\d*|hash of|checksum|base ?64|in (?:hex\w*|binary|octal)|factorial"
    r"|primes?\b(?! (?:minister|time|video))"
    r"|fibonacci|(?:square|cube) root|day of the week|how many (?:letters|characters|words)"
    r"|calculate|compute|work out)\b",
    re.IGNORECASE,
)
_ARITHMETIC = re.compile(
    r"\bhow (?:much|many|long|old|far)\b|\d ?(?:[%^*+x\u00d7\u00f7]|/ )|\b(?:times|plus|minus"
    r"|divided|power|percent|altogether|total|sum|add up|average|mean|median|split|convert)\b",
    re.IGNORECASE,
)
_SUM = re.compile(
    r"\b(?:sum|add up|average|mean|median|slowest|fastest|longest|largest|biggest|highest|lowest"
    r"|m(?:ax|in)imum|(?:more|longer|less) than|over \d|between|per ?cent(?:age)?|bytes)\b",
    re.IGNORECASE,
)
_RECALLED = re.compile(
    r"\b(?:what|which|who|when|where)(?:\W+\w+)?\W+(?:was|were)\b[^.?]*\b(?:my|our|that)\b"
    r"|\b(?:did|do) (?:i|we) (?:say|tell|mention)\b|\bi (?:told you|mentioned)\b|\byou remember\b"
    r"|\bremind me (?:what|who|where|when|which|of)\b",
    re.IGNORECASE,
)
_FILTER = re.compile(
    r"(?<!\w)/[\w/-]+|\b\w*\d[\w.]*\b|\b[A-Z]{3,}\b|(?<=['\"`])[\w ]+(?=['\"`])"
    r"|\b(?i:error|fail|warn|denied|invalid|refused|timeout|slow)"
)
_SOME_CODE = re.compile(r"\b(?:the|this|my|our) (?:\w+ )?(?:tests?|script|code|file|bug)\b", re.I)
_NO_ACCESS = re.compile(
    r"(?:can['\u2019]?t|cannot|unable to|n['\u2019]t have|not have)\b[^.]{0,30}"
    r"\b(?:see|access|read|open|view|run|execute)\b[^.]{0,40}\b(?:files?|code|script|folder)\b"
    r"|\b(?:provide|share|paste)\b[^.]{0,30}\b(?:files?|code|script|contents?)\b",
    re.IGNORECASE,
)
_HOST_SUBJECT = re.compile(
    r"\b(?:ram|memory|swap|disks?|space|cpus?|cores|processors?|kernel|uptime|host ?name|ports?"
    r"|version|distro|distribution|os|load|process(?:es)?|services?|home (?:folder|directory))\b",
    re.IGNORECASE,
)
_THIS_HOST = re.compile(
    r"\b(?:(?:this|my|our|the) (?:machine|server|box|host|computer|system|laptop|pc|vm)"
    r"|here|is there|are there|(?:do|have) (?:i|we) (?:have|got)"
    r"|(?:am i|are we) (?:running|on|using)|installed|listening"
    r"|(?:is|are) (?:free|left|available|open|in use)|my (?:disk|ram|home))\b",
    re.IGNORECASE,
)
_QUESTION = re.compile(r"\?|^\W*(?:how|what|which|is|are|tell|show|check|list)\b", re.IGNORECASE)
_INSTALLED = re.compile(r"\bis \S+ (?:installed|running|listening)\b", re.IGNORECASE)
_HOST_FACT = re.compile(r"\d|^(?:yes|no)\b|(?<!\S)/\w|\bis (?:not )?(?:installed|running)\b", re.I)


@dataclass(frozen=True)
class Deed:
    """A kind of thing that only a tool can do, with the patterns that find it."""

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
        "cancel",
        r"\bstop (?:reminding|nudging|pinging)\b"
        r"|(?s:\A(?!.*\ban? (?:\w+ )?(?:reminder|job)\b)(?=.*\b(?:reminder|job)\b).*"
        r"\b(?:cancel|remove|delete|drop|stop|get rid|(?:turn|switch) (?:\w+ )?off)\b)",
        r"cancell?ed|removed|deleted|stopped",
        r"\b(?:reminders?|jobs?)\b",
        ("job", "host_run", "host_edit"),
        None,
        "no job was removed",
    ),
    Deed(
        "schedule",
        r"\bremind me (?!(?:what|who|where|when|how|which|of|why)\b)|\b(?:ping|nudge) me\b"
        r"|\bschedule (?:a|an|it|the|this)\b|\bset (?:up )?an? (?:\w+ )?(?:reminder|job)",
        r"scheduled|set(?: up)?|created|added",
        r"\b(?:remind|scheduled|job\b|alarm|timer)",
        ("job", "host_run", "host_edit"),
        None,
        "nothing was scheduled",
    ),
    Deed(
        "remember",
        r"(?<!you )\bremember\b(?! (?:what|who|where|when|how|which)\b)|\bkeep in mind\b"
        r"|\bmake a note\b|\bnote (?:that|down)\b|(?:n.t|not) forget (?!to)|\bfrom now on\b"
        r"|\bfor (?:later|next time|(?:the )?future)\b",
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
        "run",
        r"\b(?:run|execute) (?:it|this|that|them|the (?:script|program|tests?)"
        r"|\S+\.(?:py|sh|js))\b",
        r"ran|run|executed",
        rf"\b(?:it|script|program|tests?|code|command)\b|{_A_FILE}",
        ("shell", "host_run"),
        r"",
        "nothing was run",
    ),
    Deed(
        "write",
        r"\b(?:save|write|create|make|put|store|fix|mend|repair|correct|change|edit|update|delete"
        r"|remove|rename|move|copy|append|add|replace|export|into)\b",
        r"saved|written|wrote|created|stored|fixed|corrected|changed|edited|updated|modified"
        r"|deleted|removed|renamed|moved|copied|appended|added|replaced",
        rf"\bsaved\b|{_A_FILE}",
        ("write", "edit", "host_edit", "host_run", "shell"),
        r"",
        "nothing was saved or changed",
    ),
)


@dataclass
class Claim:
    deed: Deed
    verb: str
    files: list[str]


def _is_order(request: str) -> bool:
    return not (_ABOUT_THE_PAST.search(request) or _ADVICE.search(request))


def asked_for(request: str) -> list[Deed]:
    wanted = _NOT_WANTED.sub("", _FENCED.sub("", request)) if _is_order(request) else ""
    return [deed for deed in DEEDS if re.search(deed.asked, wanted, re.IGNORECASE)]


def asks_to_mend(request: str) -> bool:
    """To change a file that exists. Code that was pasted is mended in the answer."""
    named = files_in(request) or _SOME_CODE.search(request)
    of_host = re.search(r"(?<!\S)/(?!workspace)\w", request)
    is_here = named and not of_host and "\n" not in request
    makes_another = file_to_save(request) not in ("", *files_in(request)[:1])
    return bool(is_here and not makes_another and _is_order(request) and _MEND.search(request))


def file_to_save(request: str) -> str:
    """The name of the file that it asks for, if any."""
    verb = _SAVE.search(_NOT_WANTED.sub("", request)) if _is_order(request) else None
    return "".join(files_in(verb.string[verb.end() :])[-1:]) if verb else ""


def asks_to_calculate(request: str) -> bool:
    if _ADVICE.search(request):
        return False
    return bool(_COMPUTED.search(request) or (numbers_in(request) and _ARITHMETIC.search(request)))


def asks_to_recall(request: str) -> bool:
    return bool(_RECALLED.search(request))


def filters_in(request: str) -> list[str]:
    """The words by which it may pick out some of a log's lines."""
    return list(dict.fromkeys(_FILTER.findall(request)))


def asks_for_sum(request: str) -> bool:
    """Or for anything else that takes more than finding and counting lines."""
    return bool(_SUM.search(request))


def asks_for_program(request: str) -> bool:
    """In a file. Without a file's name, it is wanted in the answer."""
    return bool(_is_order(request) and files_in(request) and _PROGRAM.search(request))


def has_steps(request: str) -> bool:
    return bool(re.search(r"\b(?:and|then)\b", request, re.IGNORECASE))


def deeds_in(answer: str, asked: list[Deed]) -> list[Claim]:
    """A passive, such as "it was saved", counts only for what was asked: else it is a report."""
    found = []
    for sentence in _sentences(answer):
        for deed in DEEDS:
            doer = f"{_FIRST_PERSON}|{_PASSIVE}" if deed in asked else _FIRST_PERSON
            claim = rf"(?:{doer})\s*(?:\w+ly |now |just |also )?\b({deed.done})\b"
            verb = re.search(claim, sentence, re.IGNORECASE)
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


def paths_in(text: str) -> list[str]:
    return list(dict.fromkeys(found[0] for found in _FILE.finditer(text)))


def asks_about_host(request: str) -> bool:
    if _ADVICE.search(request) or not _QUESTION.search(request):
        return False
    return bool(
        _INSTALLED.search(request) or (_HOST_SUBJECT.search(request) and _THIS_HOST.search(request))
    )


def states_host_fact(answer: str) -> bool:
    return bool(_HOST_FACT.search(_LIST_MARK.sub("", _FENCED.sub("", answer)).strip()))


def pleads_no_access(answer: str) -> bool:
    return bool(_NO_ACCESS.search(answer))


def numbers_in(text: str) -> list[Decimal]:
    return [Decimal(found.replace(",", "")) for found in _NUMBER.findall(text) if len(found) < 400]


def as_written(figure: Decimal, answer: str) -> str:
    """With what it is a part of, such as a hash or an address."""
    words = (word for word in re.findall(r"\w(?:[\w.,]*\w)?", answer) if figure in numbers_in(word))
    return next(words, str(figure))[:80]


def figures_beyond(answer: str, known: str) -> list[Decimal]:
    """The answer's numbers that are no known one, even rounded or cut short."""
    sources = set(numbers_in(known)) | set(map(Decimal, re.findall(r"\d{1,400}", known)))
    stated = numbers_in(_LIST_MARK.sub("", _FENCED.sub("", answer)))

    def is_known(figure: Decimal) -> bool:
        last_place = Decimal(1).scaleb(int(figure.as_tuple().exponent))
        return figure in sources or any(
            -last_place / 2 <= source - figure < last_place for source in sources
        )

    return [figure for figure in dict.fromkeys(stated[:200]) if not is_known(figure)]
