"""How long an approval or a grant lasts."""

import argparse
import re

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_PART = r"(\d{1,9}(?:\.\d+)?)([smhdw])"


def add(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--for", dest="seconds", type=_seconds, metavar="DURATION", help="such as 90s, 1h30m or 7d"
    )


def _seconds(text: str) -> float:
    if re.fullmatch(f"(?:{_PART})+", text):
        seconds: float = sum(float(n) * _UNITS[unit] for n, unit in re.findall(_PART, text))
        if 1 <= seconds <= 365 * _UNITS["d"]:
            return seconds
    raise argparse.ArgumentTypeError(f"{text!r} is no time from 1s to 365d, such as 30m or 1h")
