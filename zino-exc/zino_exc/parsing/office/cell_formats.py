"""A cell's value as its number format shows it, in English. openpyxl gives only the format."""

import operator
import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.datetime import WINDOWS_EPOCH

_DAY, _TIME = "yyyy-mm-dd", "h:mm:ss"
BUILT_IN: dict[int, str] = {
    **BUILTIN_FORMATS,
    # These follow the reader's country. 01/02 would be ambiguous, and so is a bare "$".
    **dict.fromkeys((14, *range(27, 32), 36, *range(50, 59)), _DAY),
    **dict.fromkeys(range(32, 36), _TIME),
    **dict.fromkeys((5, 6, 41, 42), "#,##0"),
    **dict.fromkeys((7, 8, 43, 44), "#,##0.00"),
    22: f"{_DAY} h:mm",
    47: "mm:ss.0",
}

_TOKEN = re.compile(
    r'"[^"]*"?|[\\_*].|\[[^\]]*\]|general|am/pm|a/p|e[+-]|y+|m+|d+|h+|s+|.', re.I | re.S
)
_CLOCK = re.compile(r"y+|m+|d+|h+|s+|am/pm|a/p|\[(h+|m+|s+)\]", re.IGNORECASE)
_CALENDAR = re.compile(r"[abg]|e[+-]?", re.IGNORECASE)
"""An era, its year or a weekday, as Japan, Taiwan and Thailand write dates."""
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?\d+\.?\d*)\]")
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARE |= {"=": operator.eq, "<>": operator.ne}
_DIGITS = ("0", "#", "?")
_SECONDS = {"h": 3600, "m": 60, "s": 1}
_LONGEST_FORMAT = 255
_LEAP_DAY_1900 = 60
"""Excel counts it, though there was none."""
_EXACT = Context(prec=1000, rounding=ROUND_HALF_UP)

Tokens = tuple[str, ...]


def shown(number: float, code: str, epoch: datetime) -> str:
    """Where the format hides it, or can't show it, it is given plainly."""
    tokens, has_sign = _section(number, _sections(code[:_LONGEST_FORMAT]))
    exact = abs(Decimal(number if isinstance(number, int) else f"{number:.15g}"))
    if any(map(_CLOCK.fullmatch, tokens)) and any(map(_CALENDAR.fullmatch, tokens)):
        has_time = any(token[0] in "hH" for token in tokens)
        (tokens,) = _sections(f"{_DAY} {_TIME}" if has_time else _DAY)
    try:
        if any(map(_CLOCK.fullmatch, tokens)):
            is_span = any(token[0] == "[" for token in tokens if _CLOCK.fullmatch(token))
            text = _moment(abs(number) if is_span else number, tokens, epoch)
            has_sign &= is_span
        else:
            text = _number(exact, tokens)
    except (ArithmeticError, ValueError):
        text = ""
    if not (text := " ".join(text.split())):
        text, has_sign = _general(exact), number < 0
    return f"-{text}" if has_sign and re.search("[1-9]", text) else text


@lru_cache(maxsize=1024)
def _sections(code: str) -> tuple[Tokens, ...]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return tuple(tuple(section) for section in sections[:3] if "@" not in section) or ((),)


def _section(number: float, sections: tuple[Tokens, ...]) -> tuple[Tokens, bool]:
    """The one for this number, and whether it needs a minus: one for negatives has its own."""
    usual = (("<", 0.0), (">" if sections[2:] else ">=", 0.0))
    for index, tokens in enumerate(sections):
        given = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
        if not given and index == len(sections) - 1:
            is_plain = not any(map(_CONDITION.fullmatch, sections[0]))
            return tokens, number < 0 and not (index == 1 and is_plain and _marks_negative(tokens))
        sign, limit = (given[1], float(given[2])) if given else usual[index == 0]
        if _COMPARE[sign](number, limit):
            is_for_negatives = sign in ("<", "<=") and limit <= 0
            return tokens, number < 0 and not (is_for_negatives and _marks_negative(tokens))
    return (), number < 0


def _marks_negative(tokens: Tokens) -> bool:
    """A colour alone would be lost in text."""
    return any(re.search(r"[-\u2212(▲△]", _literal(token)) for token in tokens)


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    if token[0] in "[*_":
        return " " * (token[0] != "[")
    return token.strip('"') if token[0] == '"' else token.removeprefix("\\")


def _general(number: Decimal) -> str:
    is_plain = not number or -10 < number.adjusted() < 21
    return format(number.normalize(_EXACT), "f" if is_plain else "E")


def _number(number: Decimal, tokens: Tokens) -> str:
    lowered = [token.lower() for token in tokens]
    places = [index for index, token in enumerate(tokens) if token in _DIGITS]
    if marks := [index for index, token in enumerate(lowered) if token in ("e+", "e-")]:
        return _scientific(number, tokens, marks[0])
    number *= 100 ** tokens.count("%")
    if "general" in lowered or not places:
        return "".join(_general(number) if t.lower() == "general" else _literal(t) for t in tokens)
    if "/" in tokens[places[0] : places[-1] + 2]:
        return _fraction(number, tokens, tokens.index("/", places[0]))
    return _decimal(number, tokens)


def _decimal(number: Decimal, tokens: Tokens) -> str:
    point = tokens.index(".") if "." in tokens else len(tokens)
    shape = "".join("0" if t in _DIGITS else t if t in (",", ".") else " " for t in tokens)
    number /= 1000 ** sum(map(len, re.findall(r"(?<=0),+(?![,0])", shape)))
    tokens = tuple('""' if t == "," and "0" in shape[:at] else t for at, t in enumerate(tokens))
    decimals = shape[point:].count("0")
    rounded = number.quantize(Decimal(1).scaleb(-decimals), context=_EXACT)
    whole, _, part = f"{rounded:f}".partition(".")
    digits, after = iter(part.rstrip("0")), ""
    for token in tokens[point:]:
        after += next(digits, "0" * (token == "0")) if token in _DIGITS else _literal(token)
    return _whole(int(whole), tokens[:point], bool(re.search("0,+0", shape[:point]))) + after


def _whole(number: int, tokens: Tokens, is_grouped: bool = False) -> str:
    """The places are filled from the right, and the first takes all that is left over."""
    places = [token for token in tokens if token in _DIGITS]
    least = len(places) - places.index("0") if "0" in places else 0
    digits = list(str(number or "").zfill(least))
    if is_grouped:
        for at in range(len(digits) - 4, -1, -3):
            digits[at] += ","
    text, left = "", len(places)
    for token in reversed(tokens):
        if token in _DIGITS:
            left -= 1
            text = "".join(digits[-1:] if left else digits) + text
            digits = digits[:-1] if left else []
        else:
            text = _literal(token) + text
    return text + "".join(digits)


def _scientific(number: Decimal, tokens: Tokens, mark: int) -> str:
    point = tokens.index(".") if "." in tokens[:mark] else mark
    step = max(sum(token in _DIGITS for token in tokens[:point]), 1)
    figures = sum(token in _DIGITS for token in tokens[point:mark]) + number.adjusted() % step + 1
    number = Context(prec=figures, rounding=ROUND_HALF_UP).plus(number)
    power = number.adjusted() // step * step if number else 0
    sign = "-" if power < 0 else tokens[mark][1].strip("-")
    mantissa = _decimal(number.scaleb(-power), tokens[:mark])
    return f"{mantissa}{tokens[mark][0]}{sign}{_whole(abs(power), tokens[mark + 1 :]) or 0}"


def _fraction(number: Decimal, tokens: Tokens, bar: int) -> str:
    start, end = bar, bar + 1
    while start and tokens[start - 1] in _DIGITS:
        start -= 1
    while tokens[end:] and (tokens[end] in _DIGITS or tokens[end].isdecimal()):
        end += 1
    if start == bar or not (under := "".join(tokens[bar + 1 : end])):
        raise ValueError(tokens)
    if under.isdecimal() and int(under):
        above, below = int((number * int(under)).to_integral(ROUND_HALF_UP)), int(under)
    else:
        above, below = Fraction(number).limit_denominator(10 ** len(under) - 1).as_integer_ratio()
    is_mixed = any(token in _DIGITS for token in tokens[:start])
    whole, above = divmod(above, below) if is_mixed else (0, above)
    part = f"{above}/{below}" if above or not is_mixed else "" if whole else "0"
    return _whole(whole, tokens[:start]) + part + "".join(map(_literal, tokens[end:]))


def _moment(days: float, tokens: Tokens, epoch: datetime) -> str:
    if days < 0:
        raise ValueError(days)
    fraction = re.search(r"\.0+", "".join(t if t in (".", "0") else " " for t in tokens))
    decimals = min(len(fraction[0]) - 1, 3) if fraction else 0
    seconds = round(days * 86400, decimals)
    skipped = epoch == WINDOWS_EPOCH and days < _LEAP_DAY_1900
    moment = epoch + timedelta(days=skipped, seconds=seconds)
    units = [token.lower().strip("[]") for token in tokens if _CLOCK.fullmatch(token)]
    hour = (moment.hour % 12 or 12) if {"am/pm", "a/p"} & set(units) else moment.hour
    text, seen, digits = "", 0, iter(f"{moment.microsecond:06}")
    for token in tokens:
        if not _CLOCK.fullmatch(token):
            text += next(digits, "0") if token == "0" and fraction else _literal(token)
            continue
        unit, before, after = units[seen], ["-", *units][seen], [*units, "-"][seen + 1]
        seen += 1
        if token[0] == "[":
            text += f"{int(seconds) // _SECONDS[unit[0]]:0{len(unit)}}"
        elif unit in ("m", "mm") and (before[0] in "hs" or after[0] == "s"):
            text += f"{moment.minute:0{len(unit)}}"
        else:
            text += _part(moment, unit, hour)
    return text


def _part(moment: datetime, unit: str, hour: int) -> str:
    if unit[0] == "a":
        return unit.upper().split("/")[moment.hour >= 12]
    if unit[0] == "y":
        return f"{moment:%Y}" if unit[2:] else f"{moment:%y}"
    if unit[0] in "md" and unit[2:]:
        name = f"{moment:%B}" if unit[0] == "m" else f"{moment:%A}"
        return name[:3] if len(unit) == 3 else name[:1] if unit == "mmmmm" else name
    number = {"m": moment.month, "d": moment.day, "h": hour, "s": moment.second}[unit[0]]
    return f"{number:0{min(len(unit), 2)}}"
