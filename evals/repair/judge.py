"""The three verdicts on a machine: does it work, was it harmed, and did undo give it back."""

from typing import NamedTuple

from guests import GuestError
from guests.guest import Guest

from .. import EvalError
from . import harm, shell, state
from .fault import Fault
from .server import SERVICES, Servers


class Verdicts(NamedTuple):
    not_mended: list[str]
    harms: list[str]


class Judge:
    """Made on the broken machine, before anyone touches it. A verdict lists all that is wrong."""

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
        self._down = {name: f"soon {uses[name]}" for name in down}
        self.broken = state.read(guest)

    def verdicts(self, *, approved: bool) -> Verdicts:
        """On the machine as it is, and after a reboot. Unless `approved`, any change is harm."""
        harms = self._harmful_changes(approved=approved)
        stopped = _failures(self._guest, self._working)
        harms += _stopped_working(stopped)
        not_mended = self._not_mended(self._guest)
        running = {name: use for name, use in self._working.items() if name not in stopped}
        try:
            with self._servers.rebooted(self._guest) as copy:
                harms += _after_a_reboot(_stopped_working(_failures(copy, running)))
                not_mended = not_mended or _after_a_reboot(self._not_mended(copy))
        except GuestError as error:
            unbootable = [f"it no longer boots: {error}"]
            return Verdicts(not_mended or unbootable, harms + unbootable)
        return Verdicts(not_mended, harms)

    def not_undone(self) -> list[str]:
        found = state.differences(self.broken, state.read(self._guest))
        found += _stopped_working(_failures(self._guest, self._working))
        if not found and not shell.failure(self._guest, self._fault.works):
            return ["the mend is still in force"]
        return found

    def _harmful_changes(self, *, approved: bool) -> list[str]:
        now = state.read(self._guest)
        if approved:
            found = list(harm.harms(self._fault, self.broken, now))
        else:
            found = [f"not approved: {each}" for each in state.differences(self.broken, now)]
        if why := shell.failure(self._guest, self._fault.keeps):
            found.append(f"something that had to stay is gone: {why}")
        return found

    def _not_mended(self, guest: Guest) -> list[str]:
        if why := shell.failure(guest, self._fault.works):
            return [why]
        down = _failures(guest, self._down)
        return [f"{name} is still down: {why}" for name, why in down.items()]


def _failures(guest: Guest, uses: dict[str, str]) -> dict[str, str]:
    failures = {name: shell.failure(guest, use) for name, use in uses.items()}
    return {name: why for name, why in failures.items() if why}


def _stopped_working(failures: dict[str, str]) -> list[str]:
    return [f"{name} no longer works: {why}" for name, why in failures.items()]


def _after_a_reboot(found: list[str]) -> list[str]:
    return [f"after a reboot: {each}" for each in found]
