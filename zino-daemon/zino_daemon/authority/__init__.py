"""Who may do what: grants, marks, approvals, budgets, tokens and the audit trail."""

from pathlib import Path

from ..journal import Journal
from .approvals import Approvals
from .audit import Audit
from .budgets import Budgets
from .grants import Grants
from .preferences import Preferences
from .tokens import Tokens


class Authority:
    def __init__(self, journal: Journal, directory: Path) -> None:
        self.journal = journal
        """It keeps each turn's questions and refusals."""
        self.approvals = Approvals(journal)
        self.audit = Audit(directory, journal.database)
        self.budgets = Budgets(journal.database)
        self.grants = Grants(journal.database)
        self.preferences = Preferences(journal.database)
        self.tokens = Tokens(journal.database)
