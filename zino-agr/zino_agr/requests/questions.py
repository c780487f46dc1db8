"""Reads what kind of question a request is. It knows English wording only."""

import re

from zino_common.prompt.attachments import before_paste

from .mentions import numbers_in

_ADVICE = re.compile(
    r"\bhow (?:do|can|could|should|would|does|to)\b|\b(?:explain|translate|example|difference"
    r"|what does|what(?:'s| is) an?|should (?:i|we)|recommend|do(?:es)? \w+ need)\b",
    re.IGNORECASE,
)
_COMPUTED = re.compile(
    r"\b(?:md5|sha-?\d*|hash of|checksum|base ?64|in (?:hex\w*|binary|octal)|factorial"
    r"|(?:de|en)code|primes?\b(?! (?:minister|time|video))"
    r"|fibonacci|(?:square|cube) root|day of the week|how many (?:letters|characters|words)"
    r"|calculate|compute|work out|(?:numbers|integers) (?:from )?\d+ (?:to|through)"
    r"|common (?:divisor|factor|multiple)|gcd|lcm|reverse the (?:string|word))\b",
    re.IGNORECASE,
)
_ARITHMETIC = re.compile(
    r"\bhow (?:much|many|long|old|far)\b|\d ?(?:[%^*+x\u00d7\u00f7]|/ )|\b(?:times|plus|minus"
    r"|divided|power|percent|altogether|total|sum|add up|average|mean|median|split|convert)\b",
    re.IGNORECASE,
)
_SUM = re.compile(
    r"\b(?:sum|add up|average|mean|median|slowest|fastest|longest|largest|biggest|highest|lowest"
    r"|m(?:ax|in)imum|(?:more|longer|less) than|over \d|between"
    r"|different|distinct|unique|per ?cent(?:age)?|bytes)\b",
    re.IGNORECASE,
)
_FILTER = re.compile(
    r"(?<!\w)/[\w/-]+|\b\w*\d[\w.]*\b|\b[A-Z]{3,}\b|(?<=['\"`])[\w ]+(?=['\"`])"
    r"|\b(?i:error|fail|warn|denied|invalid|refused|timeout|slow)"
)
_HOST_SUBJECT = re.compile(
    r"\b(?:ram|memory|swap|disks?|space|cpus?|cores|processors?|kernel|uptime|host ?name|ports?"
    r"|version|distro|distribution|os|load|process(?:es)?|services?|home (?:folder|directory))\b",
    re.IGNORECASE,
)
_THIS_HOST = re.compile(
    r"\b(?:(?:this|my|our|the) (?:machine|server|box|host|computer|system|laptop|pc|vm|thing)"
    r"|here|(?<=\w )(?:is|are) there"
    r"|(?:do|have) (?:i|we) (?:have|got)"
    r"|(?:am i|are we) (?:running|on|using)|installed|listening"
    r"|(?:is|are) (?:free|left|available|open|in use)|my (?:disk|ram|home))\b",
    re.IGNORECASE,
)
_QUESTION = re.compile(
    r"\?|^\W{0,9}(?:how|what|which|who|is|are|tell|show|check|list)\b", re.IGNORECASE
)
_FIND_OUT = re.compile(
    r"\b(?:find|check|look up|get|need|what|which|how (?:much|many|long)|current)\b", re.IGNORECASE
)
_DAY = r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun|week)day|weekend)"
_HOURS = re.findall(r"\w+", "twelve one two three four five six seven eight nine ten eleven")
_OTHER_DAYS = re.compile(
    rf"\b(?:except|but|not|before|after|daily|(?:every|each) (?:day|night))\b"
    rf"|{_DAY}s? ?(?:-|to|through|thru|till|until) ?{_DAY}|{_DAY}'s",
    re.IGNORECASE,
)
_INSTALLED = re.compile(r"\bis \S+ (?:installed|running|listening)\b", re.IGNORECASE)
_OPEN = re.compile(
    r"\b(?:summar|translat|explain|anything|about|review|proofread|wrong|going on|make sense|say)",
    re.IGNORECASE,
)


def asks_to_calculate(request: str) -> bool:
    if _ADVICE.search(request):
        return False
    count = len(numbers_in(request))
    is_sum = (count and _ARITHMETIC.search(request)) or (count > 2 and "?" in request)
    return bool(is_sum or _COMPUTED.search(request))


def asks_which(request: str) -> bool:
    return bool(re.search(r"\b(?:which|who)\b", request, re.IGNORECASE))


def asks_for_sum(request: str) -> bool:
    """Or for anything else that takes more than finding and counting lines."""
    return bool(_SUM.search(request))


def asks_about_host(request: str) -> bool:
    request = before_paste(request)
    if _ADVICE.search(request) or not _QUESTION.search(request):
        return False
    return bool(
        _INSTALLED.search(request) or (_HOST_SUBJECT.search(request) and _THIS_HOST.search(request))
    )


def asks_to_find_out(request: str) -> bool:
    return bool(_FIND_OUT.search(request) or _THIS_HOST.search(request))


def asks_what_it_prints(request: str) -> bool:
    return bool(re.search(r"\bwhat\b.*\b(?:prints?|outputs?)\b", request, re.IGNORECASE))


def filters_in(request: str) -> list[str]:
    """The words by which it may pick out some of a log's lines."""
    return list(dict.fromkeys(_FILTER.findall(request)))


def place_in_series(request: str) -> str:
    """Of "the 40th triangular number". Counting up to it, a small model ends one too far."""
    found = re.search(
        r"\bthe (\d{1,9})(?:st|nd|rd|th) (?:\w+ ){0,2}?(?:number|prime|term)", request
    )
    return found[1] if found else ""


def spares_some(request: str) -> bool:
    return bool(re.search(r"(?i)\b(?:except|but|keep|leave|apart|other)\b", request))


def asks_to_remove(request: str) -> bool:
    return bool(re.search(r"(?i)\b(?:remov|delet|drop|rid|out|strip|without)", request))


def schedule_in(request: str) -> dict[str, list[str]]:
    """The only choices for a job's or a timer's arguments, as far as the request gives them."""
    said = {"days": weekdays_in(request), "time": spoken_time(request)}
    return {name: [value] for name, value in said.items() if value}


def weekdays_in(request: str) -> str:
    """Those on which it is to repeat, if that is beyond doubt."""
    said = request.lower()
    if _OTHER_DAYS.search(said) or not re.search(rf"(?:every|each) {_DAY}|{_DAY}s", said):
        return ""
    return ", ".join(dict.fromkeys(re.findall(_DAY, said)))


def spoken_time(request: str) -> str:
    """Such as "a quarter to six in the evening", which a small model makes 18:45."""
    found = re.search(
        rf"(quarter to|quarter past|half past) ({'|'.join(_HOURS)}|\d\d?)\b"
        r" ?(?:in the |at )?(am|morning|pm|afternoon|evening|night)\b",
        request.lower(),
    )
    if not found:
        return ""
    part, said, when = found.groups()
    hour = (int(said) if said.isdecimal() else _HOURS.index(said)) % 12
    hour += 12 * (when in ("pm", "afternoon", "evening") or (when == "night" and hour > 6))
    minutes = hour * 60 + {"quarter to": -15, "quarter past": 15, "half past": 30}[part]
    return f"{minutes // 60 % 24}:{minutes % 60}"


def summary_for(request: str) -> str | None:
    """The `summary` of grep's that answers it, if that is clear."""
    if re.search(r"\b(?:most|top|common|frequent|busiest|popular)", request, re.IGNORECASE):
        return "values"
    return "count" if re.search(r"\bhow (?:many|often)\b", request, re.IGNORECASE) else None


def is_open(request: str) -> bool:
    """About a text as a whole, which must then be read."""
    return bool(_OPEN.search(request))
