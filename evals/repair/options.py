"""The command line, and the faults that it chooses."""

import argparse
from pathlib import Path

from ..options import add_model_options, chosen
from . import held_out, tuning
from .fault import KINDS, Fault

FAULTS = [*tuning.FAULTS, *held_out.FAULTS]


def set_of(fault: Fault) -> str:
    return "held-out" if fault in held_out.FAULTS else "tuning"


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
    add("--seconds", type=float, default=900, help="for each request (default: 900)")
    add("--max-tokens", type=int, default=1000, metavar="N", help="for each reply (default: 1000)")
    add("--max-iterations", type=int, default=20, metavar="N", help="for each turn (default: 20)")
    options = parser.parse_intermixed_args(words)
    if options.resume and not options.out:
        parser.error("--resume needs --out FOLDER")
    if options.model and (options.scripted or options.prove):
        parser.error("--scripted and --prove take no model")
    return options


def chosen_faults(options: argparse.Namespace) -> list[Fault]:
    return chosen(
        FAULTS, KINDS, "fault", options, lambda fault: options.set in ("all", set_of(fault))
    )
