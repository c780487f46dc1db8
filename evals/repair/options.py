"""The command line, and the faults that it chooses."""

import argparse
from collections.abc import Callable
from pathlib import Path

from ..options import add_model_options, chosen
from . import held_out, tuning
from .fault import KINDS, Fault

FAULTS = [*tuning.FAULTS, *held_out.FAULTS]


def set_of(fault: Fault) -> str:
    return "held-out" if fault in held_out.FAULTS else "tuning"


def is_hidden(fault: Fault, options: argparse.Namespace) -> bool:
    return set_of(fault) == "held-out" and not options.reveal


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not (value := kind(text)) > 0:
            raise argparse.ArgumentTypeError(f"{text} is not above 0")
        return value

    return number


def parse(words: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m evals.repair", description="Measure how many broken servers ZINO mends."
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="FAULT-OR-KIND", help=f"kinds: {', '.join(KINDS)}")
    add("--set", choices=("tuning", "held-out", "all"), default="all")
    add("--list", action="store_true", help="show the faults, and run none")
    add_model_options(parser)
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--scripted", action="store_true", help="rules in place of a model")
    instead("--prove", action="store_true", help="test the judges, with no model")
    add("--out", type=Path, metavar="FOLDER", help="default: a new one in eval-results/")
    add("--resume", action="store_true", help="skip the faults that have a result in --out")
    add("--reveal", action="store_true", help="show held-out faults like the others")
    add("--packages", type=Path, metavar="FOLDER", help="from `make deb` (default: build them)")
    count = _positive(int)
    add("--seconds", type=_positive(float), default=900, help="for each request (default: 900)")
    add("--max-tokens", type=count, default=1000, metavar="N", help="for a reply (default: 1000)")
    add("--max-iterations", type=count, default=20, metavar="N", help="for a turn (default: 20)")
    options = parser.parse_intermixed_args(words)
    if options.resume and not options.out:
        parser.error("--resume needs --out FOLDER")
    if options.model and (options.scripted or options.prove):
        parser.error("--scripted and --prove take no model")
    if options.out and options.prove:
        parser.error("--prove keeps no results, so it takes no --out")
    if options.packages and not (options.packages / "Packages").is_file():
        parser.error(f"{options.packages} has no packages; `make deb` builds them in dist/apt")
    return options


def chosen_faults(options: argparse.Namespace) -> list[Fault]:
    def fits(fault: Fault) -> bool:
        # The total of a few held-out faults would be a verdict on each.
        is_singled_out = options.names and is_hidden(fault, options)
        return options.set in ("all", set_of(fault)) and not is_singled_out

    return chosen(FAULTS, KINDS, "fault", options, fits)
