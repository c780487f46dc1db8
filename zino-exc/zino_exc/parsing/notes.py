"""What an import says about a document that it has read."""

from collections import Counter
from dataclasses import dataclass, field

_MOST_REMARKS = 5


@dataclass
class Notes:
    remarks: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    """By the name of one such thing, whose plural adds an s."""

    def __str__(self) -> str:
        said = self.remarks[:_MOST_REMARKS]
        if more := len(self.remarks) - len(said):
            said.append(f"and {more} more like that")
        counts = [f"{n:,} {what}{'s' * (n > 1)}" for what, n in sorted(self.left_out.items()) if n]
        if counts:
            said.append(f"left out: {', '.join(counts)}")
        return "; ".join(said)
