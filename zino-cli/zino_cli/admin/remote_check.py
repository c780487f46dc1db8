"""What can be told from this host's files about the services on other hosts."""

import os
import time
from pathlib import Path

from zino_common.config.settings import Settings

_NOTICE_DAYS = 30
_READ_BY = {
    "exc": ("tools", "executors", "extensions", "instruments", "mcp", "skills"),
    "sys": ("prompts", "agents", "skills"),
    "ctx": ("prompts",),
    "mem": ("prompts",),
}


def warnings(config_path: Path, settings: Settings) -> list[str]:
    """Raises if the daemon's certificate is missing or would be refused."""
    if not settings.remote:
        return []
    folder = config_path.absolute().parent
    return _certificate(folder) + [
        f"zino-{name} reads {part}/ on its own host; copy {folder / part} there"
        for name in settings.remote
        for part in _READ_BY.get(name, ())
        if any((folder / part).glob("[!.]*"))
    ]


def _certificate(folder: Path) -> list[str]:
    from zino_common.service.certificates import DAEMON, Identity

    secrets = folder / "secrets"
    if secrets.exists() and not os.access(secrets, os.X_OK):
        return ["the daemon's certificate was not checked; that takes sudo"]
    identity = Identity(DAEMON, folder)
    ends = {"cert.pem": identity.check(), "ca.pem": identity.authority_expires()}
    return [
        f"{identity.folder / name} expires in {days:.0f} days"
        for name, end in ends.items()
        if (days := (end - time.time()) / 86400) < _NOTICE_DAYS
    ]
