"""The parts of the daemon that every turn and operation share."""

from dataclasses import dataclass

from .journal import Journal
from .ledger import Ledger
from .services import Services
from .tickets import Tickets


@dataclass(frozen=True)
class Parts:
    services: Services
    tickets: Tickets
    journal: Journal
    ledger: Ledger
