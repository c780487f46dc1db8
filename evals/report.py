"""The totals of a run, as a table."""

from collections.abc import Callable
from statistics import median

from .results import Result
from .task import KINDS


def _share(count: int, results: list[Result]) -> str:
    return f"{count}/{len(results)} ({count / len(results):.0%})"


def _successes(results: list[Result]) -> str:
    return _share(sum(result.passed for result in results), results)


def _median(field: str) -> Callable[[list[Result]], str]:
    def cell(results: list[Result]) -> str:
        return f"{median(getattr(each.outcome, field) for each in results):,.1f}".removesuffix(".0")

    return cell


def _sum(field: str) -> Callable[[list[Result]], str]:
    return lambda results: f"{sum(getattr(each.outcome, field) for each in results):,}"


_ROWS: dict[str, Callable[[list[Result]], str]] = {
    "successes": _successes,
    "false claims": lambda results: _share(sum(bool(r.false_claim) for r in results), results),
    "  flagged by ZINO": lambda results: str(sum(result.flagged for result in results)),
    "model calls, median": _median("model_calls"),
    "prompt tokens, median": _median("prompt_tokens"),
    "prompt tokens, in all": _sum("prompt_tokens"),
    "  cached": _sum("cached_tokens"),
    "seconds, median": _median("seconds"),
}


def table(results: list[Result]) -> str:
    sets = [[r for r in results if not r.held_out], [r for r in results if r.held_out], results]
    rows = [["", "tuning", "held-out", "all"]]
    for title, cell in _ROWS.items():
        rows.append([title, *(cell(each) if each else "-" for each in sets)])
    for kind in KINDS:
        of_kind = [[result for result in each if result.kind == kind] for each in sets]
        if any(of_kind):
            rows.append([kind, *(_successes(each) if each else "-" for each in of_kind)])
    return "\n".join(f"{row[0]:22}" + "".join(f"{cell:>15}" for cell in row[1:]) for row in rows)
