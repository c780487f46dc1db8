"""Costs as people read them: a sum that lacks some calls is never shown as the whole."""

from .client import Event


def amount(usage: Event, unit: str = "") -> str:
    """Empty if there is nothing to pay for, as with a local model."""
    unpriced = usage.get("unpriced_calls")
    if not usage["cost"]:
        return "unknown" if unpriced else ""
    return f"{'at least ' if unpriced else ''}{unit}{usage['cost']:.4f}"


def advice(report: Event) -> str:
    """Empty if the report lacks no cost."""
    if not (models := report.get("unpriced_models")):
        return ""
    return (
        f"Calls to {', '.join(models)} had no known price, so costs and money limits leave them "
        "out. For later calls, set `prices` in the configuration; 0 for a free model."
    )
