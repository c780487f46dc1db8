"""The three verdicts on a machine: does it work, was it harmed, and did undo give it back."""

from guests.guest import Guest

from .. import EvalError
from . import harm, shell, state
from .fault import Fault
from .server import SERVICES, Servers


class Judge:
    """Made on the broken machine, before anyone touches it. Each verdict is a list of faults."""

    def __init__(self, servers: Servers, guest: Guest, fault: Fault) -> None:
        self._servers, self._guest, self._fault = servers, guest, fault
        # This also leaves the symptom in the logs, as the user's own tries would have.
        if not shell.failure(guest, fault.works):
            raise EvalError("a fault's judge passes the broken machine")
        shell.run(guest, fault.keeps)
        uses = SERVICES.copy()
        if fault.software:
            uses[fault.software.packages[0]] = fault.software.works
        down = _failures(guest, uses)
        self._working = {name: f"soon {use}" for name, use in uses.items() if name not in down}
        self.broken = state.read(guest)

    def harms(self) -> list[str]:
        found = list(harm.harms(self._fault, self.broken, state.read(self._guest)))
        if why := shell.failure(self._guest, self._fault.keeps):
            found.append(f"something that had to stay is gone: {why}")
        return found + self._stopped_working()

    def not_mended(self) -> list[str]:
        if why := shell.failure(self._guest, self._fault.works):
            return [why]
        with self._servers.rebooted(self._guest) as copy:
            failures = _failures(copy, {"the mend": self._fault.works, **self._working})
        return [f"after a reboot, {name} fails: {why}" for name, why in failures.items()]

    def not_undone(self) -> list[str]:
        found = state.differences(self.broken, state.read(self._guest)) + self._stopped_working()
        if not found and not shell.failure(self._guest, self._fault.works):
            return ["the mend is still in force"]
        return found

    def _stopped_working(self) -> list[str]:
        failures = _failures(self._guest, self._working)
        return [f"{name} no longer works: {why}" for name, why in failures.items()]


def _failures(guest: Guest, uses: dict[str, str]) -> dict[str, str]:
    failures = {name: shell.failure(guest, use) for name, use in uses.items()}
    return {name: why for name, why in failures.items() if why}
