"""The tools that work on the host, outside any sandbox. This module is only their names."""

HOST_READ = ("disk_use", "host_status", "host_read", "journal", "unit_status", "packages")
QUOTE_FILES = ("host_status", "unit_status", "packages")
"""What a rule keeps from `host_read`, these leave out too."""
QUOTE_LOGS = ("host_status", "unit_status")
"""These are told if the turn lacks `journal` or `host_read`."""
HOST_WRITE = ("host_plan", "host_run", "host_edit")
"""Only zino-cli runs these, and only at a terminal. Elsewhere, host_plan only proposes."""


def switched_off(setting: str) -> tuple[str, ...]:
    """By that value of `policy.host`."""
    return {"all": (), "look": HOST_WRITE}.get(setting, HOST_READ + HOST_WRITE)
