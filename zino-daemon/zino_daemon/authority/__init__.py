"""Who may do what: callers, policy, grants, marks, approvals, budgets and the audit trail."""
