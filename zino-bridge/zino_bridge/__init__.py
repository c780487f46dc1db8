"""Carries messages, reports and approvals between ZINO and chat services."""
