"""The command line, and the tasks that it chooses."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

import yaml

from . import EvalError
from .task import KINDS, Task
from .tasks import FOR_NANOBOT, TASKS


class Case(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def kind(self) -> str: ...


C = TypeVar("C", bound=Case)


def _setting(text: str) -> tuple[str, object]:
    key, equals, value = text.partition("=")
    try:
        if key and equals:
            return key, yaml.safe_load(value)
    except yaml.YAMLError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE, with the value in YAML")


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", metavar="URL-OR-ALIAS", help="default: what `make run` would use")
    add("--model-name", metavar="NAME", help="with a URL (default: the first that it lists)")
    add(
        "--setting",
        type=_setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a key of the model, such as tool_mode=turns; repeatable",
    )


def parse(words: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m evals", description="Measure how many everyday tasks a model finishes."
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="TASK-OR-KIND", help=f"kinds: {', '.join(KINDS)}")
    add("--set", choices=("tuning", "held-out", "all"), default="all")
    add("--list", action="store_true", help="show the tasks, and run none")
    add_model_options(parser)
    add("--out", type=Path, metavar="FOLDER", help="default: a new one in eval-results/")
    add("--resume", action="store_true", help="skip the tasks that have a result in --out")
    add("--rejudge", action="store_true", help="look for false claims in --out again; no model")
    add("--export", type=Path, metavar="FILE", help="write the successes there, for fine-tuning")
    add("--reveal", action="store_true", help="show held-out tasks like the others")
    add("--seconds", type=float, help="for each task (default: 300; for nanobot 1200)")
    add("--max-tokens", type=int, default=700, metavar="N", help="for each reply (default: 700)")
    add("--max-iterations", type=int, default=8, metavar="N", help="for each turn (default: 8)")
    agent = parser.add_mutually_exclusive_group().add_argument
    agent("--zino", type=Path, metavar="PYTHON", help="the venv's python of another checkout")
    agent("--nanobot", type=Path, metavar="VENV", help="measure the nanobot there instead")
    add("--ten", action="store_true", help="only the ten tasks that nanobot gets")
    options = parser.parse_intermixed_args(words)
    if (options.resume or options.rejudge) and not options.out:
        parser.error("--resume and --rejudge need --out FOLDER")
    return options


def chosen(
    cases: Sequence[C],
    kinds: Iterable[str],
    noun: str,
    options: argparse.Namespace,
    fits: Callable[[C], bool],
) -> list[C]:
    """Those that fit, and that `options.names` has by name or by kind, if it has any."""
    known = {case.name for case in cases} | set(kinds)
    if unknown := [name for name in options.names if name not in known]:
        raise EvalError(f"there is no {noun} or kind {unknown[0]!r}; --list shows them")
    names = set(options.names) or known
    if not (found := [case for case in cases if fits(case) and {case.name, case.kind} & names]):
        raise EvalError(f"no {noun} fits all of those options; --list shows them")
    return found


def chosen_tasks(options: argparse.Namespace) -> list[Task]:
    def fits(task: Task) -> bool:
        in_set = options.set in ("all", "held-out" if task.held_out else "tuning")
        return in_set and (task.name in FOR_NANOBOT or not (options.nanobot or options.ten))

    return chosen(TASKS, KINDS, "task", options, fits)
