"""What a turn or a day has spent and reserved, held against its limits."""

from dataclasses import dataclass, field, replace

from ..config.settings import Limits
from ..errors import ZinoError
from ..prompt.record import Usage


@dataclass
class Account:
    spent: Usage = field(default_factory=Usage)
    reserved: list[Usage] = field(default_factory=list)
    limits: Limits | None = None
    """A turn's own, where they are lower than its user's."""
    parent: "Account | None" = None
    """Which pays for all that this one spends."""

    @property
    def lineage(self) -> list["Account"]:
        return [self, *(self.parent.lineage if self.parent else [])]

    def check(self, period: str, limits: Limits, wanted: Usage) -> None:
        total = sum(self.reserved, self.spent + wanted)
        amounts = {"tokens": total.input_tokens + total.output_tokens, "cost": total.cost or 0}
        for unit, amount in amounts.items():
            if amount > (limit := getattr(limits, f"{period}_{unit}")):
                raise ZinoError("budget", f"limits.{period}_{unit} ({limit:,})")


def limits_for(limits: Limits, user: str) -> Limits:
    if user not in limits.users:
        return limits
    return replace(limits, **{k: v for k, v in vars(limits.users[user]).items() if v is not None})
