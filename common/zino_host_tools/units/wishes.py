"""What the user's own words say. A mend that could undo a choice of theirs waits for these."""

import re
from collections.abc import Iterable

_PORT = re.compile(r"(?:\bport |(?:\.\w+|localhost|\]):|(?<!\S):)(\d{2,5})\b", re.IGNORECASE)
_SCHEDULE = re.compile(
    r"\b(?:every|each|daily|nightly|hourly|weekly|monthly|regular|schedul|timer|cron|automatic)"
    r"(?!one|body|thing|where)|(?:n.t|\bnot|\bnever|no longer) (?:\w+ )?(?:run|ran|fire)",
    re.IGNORECASE,
)


def ports(problem: str) -> list[int]:
    """Not the minutes of `since 10:30`, nor the line of `main.cf:12`."""
    plain = re.sub(r"\S*\.(?:conf|cfg|cf|py|js|sh|ya?ml|json):\d+", "", problem)
    return list(dict.fromkeys(map(int, _PORT.findall(plain))))


def about(problem: str, names: Iterable[str]) -> str:
    """The clauses that have one of these names, in lower case."""
    clauses, wanted = re.split(r"[.;!?] |, | but ", problem.lower()), set(names)
    return ". ".join(each for each in clauses if wanted & set(re.findall(r"[\w.+-]*\w", each)))


def expects_schedule(problem: str) -> bool:
    return bool(_SCHEDULE.search(problem))
