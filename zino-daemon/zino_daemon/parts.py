"""The parts of the daemon that every turn and operation share."""

from pathlib import Path
from typing import TYPE_CHECKING

from zino_common.storage import space
from zino_common.storage.database import Database

from .authority.approvals import Approvals
from .authority.audit import Audit
from .authority.budgets import Budgets
from .authority.grants import Grants
from .authority.tokens import Tokens
from .history.backlog import Backlog
from .history.consolidation import Consolidation
from .history.leases import Leases
from .journal import MIGRATIONS, Journal
from .ledger import Ledger
from .services.registry import Services
from .services.tickets import Tickets
from .turn.crash_loop import Probation
from .turn.mail import Mail

if TYPE_CHECKING:
    from .jobs.scheduler import Scheduler


class Parts:
    scheduler: "Scheduler"
    """Set once there are turns for it to start."""

    def __init__(self, services: Services, tickets: Tickets, directory: Path) -> None:
        self.database = database = Database(directory / "journal.db", MIGRATIONS)
        self.services = services
        self.tickets = tickets
        self.journal = Journal(database)
        self.ledger = Ledger(database)
        self.budgets = Budgets(self.ledger)
        self.grants = Grants(database)
        self.tokens = Tokens(database)
        self.approvals = Approvals(self.journal)
        self.leases = Leases(services, tickets, self.grants)
        self.backlog = Backlog(services, tickets, self.journal, self.leases)
        self.probation = Probation()
        self.consolidation = Consolidation(services, tickets, database)
        self.mail = Mail(database)
        self.audit = Audit(directory, database)

    @property
    def memory_is_on_reserve(self) -> bool:
        """What room it has left is then for people's turns. Jobs would use it up overnight."""
        settings = self.services.settings
        return settings.memory.store == "sqlite" and space.is_full(Path(settings.state_dir, "mem"))
