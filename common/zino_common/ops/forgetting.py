"""Each service's part in forgetting a text."""

from dataclasses import field

from ..api import Forgotten
from ..forgetting.phrase import Phrase
from ..lazy import dataclass
from ..wire.operation import Op


@dataclass
class Sweep:
    text: str
    partial: bool
    sources: bool
    stand_in: str
    """For the text in names. All must agree on it, since names tie their records together."""
    dry_run: bool

    def phrase(self) -> Phrase:
        return Phrase(self.text, partial=self.partial, stand_in=self.stand_in)


@dataclass
class SweepFiles:
    sweep: Sweep
    channels: list[str] = field(default_factory=list)


SWEEP_MEMORY = Op("memory.sweep", Sweep, Forgotten, "In the ticket's project.", seconds=3600)
SWEEP_FILES = Op("workspace.sweep", SweepFiles, Forgotten, "In workspaces.", seconds=600)
