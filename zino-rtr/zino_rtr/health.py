"""Whether a route works, and for how long one that doesn't is passed over."""

import time
from typing import Literal

FIRST_REST = 30.0
LONGEST_REST = 300.0


class Health:
    def __init__(self) -> None:
        self.state: Literal["untried", "ok", "failing"] = "untried"
        self.problem: str | None = None
        self._rest = 0.0
        self._until = 0.0

    @property
    def resting(self) -> float:
        """For how many more seconds."""
        return max(self._until - time.monotonic(), 0)

    def succeeded(self) -> None:
        self.state, self.problem, self._rest, self._until = "ok", None, 0, 0

    def failed(self, problem: str, delay: float | None) -> None:
        # Requests that were under way together fail together, and count once.
        if not self.resting:
            self._rest = min(self._rest * 2 or FIRST_REST, LONGEST_REST)
        self.state, self.problem = "failing", problem
        self._until = time.monotonic() + (delay or self._rest)
