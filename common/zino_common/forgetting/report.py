"""What forgetting takes and leaves, in words."""

from .. import api


def copies(report: api.Forgotten) -> list[str]:
    lines = []
    for copy in report.copies:
        lines += [f"{'all of ' * copy.whole}{copy.kind} ({copy.where})", f"    {copy.excerpt}"]
        lines += [f"    becomes: {copy.becomes}"] * bool(copy.becomes)
    more = report.total - len(report.copies)
    return lines + [f"and {more:,} more"] * bool(more)


def remains(report: api.Forgotten) -> list[str]:
    lines = ["It stays in:", *(f"- {each}" for each in report.left)] if report.left else []
    return [*lines, f"Not searched: {'; '.join(report.not_searched)}."]
