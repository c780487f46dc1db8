"""A length of time, such as how long an approval or a grant lasts."""

import argparse
import re

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_PART = r"(\d{1,9}(?:\.\d+)?)([smhdw])"


def add(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--for", dest="seconds", type=seconds, metavar="DURATION", help="such as 90s, 1h30m or 7d"
    )


def seconds(text: str, max_days: int = 365) -> float:
    if re.fullmatch(f"(?:{_PART})+", text):
        total: float = sum(float(n) * _UNITS[unit] for n, unit in re.findall(_PART, text))
        if 1 <= total <= max_days * _UNITS["d"]:
            return total
    raise argparse.ArgumentTypeError(
        f"{text!r} is no time from 1s to {max_days}d, such as 30m or 1h"
    )
