"""What the daemon hands to zino-mem, and when."""

from ..authority.grants import Grants
from ..journal import Journal
from ..services.registry import Services
from .backlog import Backlog
from .consolidation import Consolidation
from .leases import Leases


class History:
    def __init__(self, services: Services, journal: Journal, grants: Grants) -> None:
        self.leases = Leases(services, grants)
        self.backlog = Backlog(services, journal, self.leases)
        self.consolidation = Consolidation(services, journal.database)

    async def stop(self) -> None:
        await self.backlog.stop()
        self.leases.stop()
        self.consolidation.stop()
