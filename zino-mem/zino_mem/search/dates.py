"""Dates as terms: a memory has those of its time in UTC, and a query those that it names."""

import re
from datetime import UTC, date, datetime, timedelta

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_YEAR = r"(?:,? ?(?P<year>\d{4})\b)"
_FORMS = [
    re.compile(form)
    for form in (
        r"(?<!\d)(?P<year>\d{4})[-/年](?P<month>\d\d?)[-/月](?P<day>\d\d?)(?!\d)",
        rf"\b{_DAY} (?:of )?{_MONTH}{_YEAR}?",
        rf"\b{_MONTH} {_DAY}{_YEAR}?",
        rf"\b{_MONTH}{_YEAR}",
        rf"\b(?:in|during|last|of) {_MONTH}",
    )
]
_DAYS_AGO = {"yesterday": [1], "last week": list(range(1, 14))}
_MOST = 16


def of_time(seconds: float) -> list[str]:
    try:
        day = datetime.fromtimestamp(seconds, UTC)
    except (OverflowError, ValueError, OSError):
        return []
    return [_term(year, day.month, number) for year in (day.year, 0) for number in (day.day, 0)]


def named(text: str, today: date) -> list[str]:
    """A day brings its month, as things are often told some days after they happen."""
    text, terms = text.lower(), []
    for form in _FORMS:
        for match in form.finditer(text):
            parts = match.groupdict()
            name = parts["month"]
            month = int(name) if name.isdigit() else _MONTHS.split().index(name[:3]) + 1
            year, day = int(parts.get("year") or 0), int(parts.get("day") or 0)
            terms += [_term(year, month, day), _term(year, month, 0)]
        text = form.sub(" ", text)
    for phrase, distances in _DAYS_AGO.items():
        if phrase in text:
            days = (today - timedelta(distance) for distance in distances)
            terms += [_term(day.year, day.month, day.day) for day in days]
    return list(dict.fromkeys(terms))[:_MOST]


def _term(year: int, month: int, day: int) -> str:
    """0 stands for any. No word holds a section sign."""
    return f"§{year:04}{month:02}{day:02}"
