"""Whether an account can read the system's journal, without which most diagnoses need sudo."""

import os
import pwd

from zino_common.api import Check
from zino_host_tools import accounts, journal

_GROUPS = {"adm", "systemd-journal"}


def warning(user: pwd.struct_passwd) -> Check | None:
    """For the caller it is tried. For another account, its groups tell."""
    name, is_caller = user.pw_name, user.pw_uid == os.getuid()
    joined = _GROUPS & set(map(accounts.group, os.getgrouplist(name, user.pw_gid)))
    if journal.readable() if is_caller else joined or user.pw_uid == 0:
        return None
    detail = f"{name} can't read the system's journal, so ZINO can't either without sudo"
    fix = "log in again" if joined else f"sudo gpasswd --add {name} adm; then log in again"
    return Check.warn("journal", detail, fix)
