"""The tools that work on the host, outside any sandbox. This module is only their names."""

HOST_READ = ("disk_use", "host_status", "host_read", "journal", "unit_status", "packages")
QUOTE_FILES = ("host_status", "unit_status", "packages")
"""What a rule keeps from `host_read`, these leave out too."""
QUOTE_LOGS = ("host_status", "unit_status")
"""These are told if the turn lacks `journal` or `host_read`."""
ACTION = "host_action"
HOST_WRITE = ("host_plan", "host_run", "host_edit", ACTION)
"""zino-cli runs these, at a terminal. Elsewhere host_plan only proposes, as an action does unless
root has listed it as needing no question."""


def switched_off(setting: str) -> tuple[str, ...]:
    """By that value of `policy.host`."""
    return {"all": (), "look": HOST_WRITE}.get(setting, HOST_READ + HOST_WRITE)
