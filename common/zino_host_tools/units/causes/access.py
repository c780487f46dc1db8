"""A file or folder that is there, but is closed to the unit's user, or is too open."""

import grp
import itertools
import os
import pwd
import re
import stat
from collections.abc import Iterator

from ... import accounts, permissions
from ...secrets import held_back
from .. import findings
from ..case import PATH, SHARED, Case
from ..findings import Finding, Step

_BITS = {"r": 4, "w": 2, "x": 1}
_VERBS = {"r": "read", "w": "write", "x": "run"}
_NEVER = re.compile(
    r"/(?:root|boot|dev|proc|sys)(?:/.*)?|/home/[^/]+(?:/\..*)?"
    r"|/etc/(?:g?shadow|passwd|group|sudoers|ssh/|security|pam\.|cron|systemd/|zino).*"
)
"""Whatever a unit's files say, these are opened to nobody."""
_PROGRAMS_AND_SETTINGS = ("/etc/", "/usr/", "/bin/", "/sbin/", "/lib/")
_STICKY = ("/tmp", "/var/tmp", "/run/lock")
_TOO_OPEN = (
    r"too open|unprotected|group or world|(?:invalid|insecure|bad|unsafe|wrong) (?:file )?"
    r"(?:permissions|ownership|mode)|(?:world|group|others?).(?:read|writ)able|writable by"
    r"|(?:must|should) (?:be|have) (?:mode )?0?[467]00|accessible by"
)
_FOR_LOGIN = {"": 0o755, "/.ssh": 0o700, "/.ssh/authorized_keys": 0o600}
"""Under a home, with the widest mode that each should have."""
_SCRIPTS = (".sh", ".py", ".pl", ".rb", ".php", ".js", ".so", ".service")
_MOST_FILES, _MOST_FOLDERS, _MOST_SEEN = 12, 200, 5000


def denied(case: Case, path: str, right: str, user: str = "") -> Finding | None:
    """With a step for each part of the path that is in the way, if each can safely be opened."""
    user, real = user or case.user, os.path.realpath(path)
    groups = [
        name
        for line in case.setting("(?:Supplementary)?Groups?")
        for name in case.value(line).split()
    ]
    if not (first := permissions.denial(path, user, right, case.scope, groups=groups)):
        return None
    verb = "enter" if right == "x" and os.path.isdir(real) else _VERBS[right]
    cause = f"{user} can't {verb} {path}, because of: {first.entry}."
    account = _account(user)
    mine = {*os.getgrouplist(account.pw_name, account.pw_gid), *_numbers(groups)}
    parts = [real[: at.start()] for at in re.finditer("(?<=.)/", real)]
    wanted = dict.fromkeys(parts, 1) | {real: _BITS[right] | os.path.isdir(real)}
    steps = list[Step]()
    for part, bits in wanted.items():
        status = os.stat(part)
        shift = 6 if status.st_uid == account.pw_uid else 3 if status.st_gid in mine else 0
        if (status.st_mode >> shift) & bits != bits and (account.pw_uid or part == real):
            if not (step := _opened(case, part, bits, account, shift)):
                return Finding(f"{cause} Opening that could harm, so it is for the user to decide.")
            steps.append(step)
    if fresh := [
        step["path"] for step in steps if step not in case.steps and step["do"] == "chmod"
    ]:
        cause = (
            f"{user} can't {verb} {path}, because of: {permissions.entry(fresh[0], case.scope)}."
        )
    elif all(step in case.steps for step in steps):
        return None
    if right == "w" and os.path.isdir(real) and steps and "owner" in steps[-1]:
        steps += _with_contents(case, real, steps[-1]["owner"])
    return Finding(cause, steps)


def is_open(case: Case, path: str) -> bool:
    """For reading, whatever the folders above it are."""
    account = _account(case.user)
    groups = set(os.getgrouplist(account.pw_name, account.pw_gid))
    return permissions.entry(path, case.scope).allows(account.pw_uid, groups, "r")


def _account(user: str) -> pwd.struct_passwd:
    return pwd.getpwuid(int(user)) if user.isdecimal() else pwd.getpwnam(user)


def _numbers(groups: list[str]) -> list[int]:
    return [group.gr_gid for group in grp.getgrall() if group.gr_name in groups]


def _opened(
    case: Case, path: str, bits: int, account: pwd.struct_passwd, shift: int
) -> Step | None:
    """The least change that gives this account those rights. It gives others none."""
    status = os.stat(path)
    mode, group = stat.S_IMODE(status.st_mode), accounts.group(account.pw_gid)
    is_folder = stat.S_ISDIR(status.st_mode)
    if _NEVER.fullmatch(path) or (status.st_nlink > 1 and not is_folder):
        return None
    if path in _STICKY:
        return findings.chmod(path, mode=0o1777)
    if bits == 1 and not is_folder and not mode & 0o111 and (mode >> shift) & 4:
        return findings.chmod(path, mode=mode | (mode & 0o444) >> 2)
    if shift == 6 or not account.pw_uid:
        return findings.chmod(path, mode=mode | (bits | 4) << 6)
    if path == "/etc/ssl/private" and not bits & 2:
        return findings.drop_in(case.unit.name, "keys", "Service", "SupplementaryGroups=ssl-cert")
    is_shared = bool(SHARED.fullmatch(path)) and is_folder
    is_own = any(part in (case.unit.stem, case.user) for part in path.split("/"))
    is_anothers = shift != 3 and _serves_another(status) and not is_own
    if bits & 2:
        is_anothers |= 0 < status.st_uid < 1000 and not is_own
        if is_shared or path.startswith(_PROGRAMS_AND_SETTINGS) or is_anothers or _has_code(path):
            return None
        if status.st_uid >= 1000 and accounts.find(status.st_uid) and not is_own:
            return findings.chmod(path, mode=mode | (bits | 4) << 3, owner=f":{group}")
        owner = account.pw_name + (f":{group}" if not status.st_gid else "")
        return findings.chmod(path, mode=None if mode & 0o200 else mode | 0o600, owner=owner)
    if is_shared:
        return findings.chmod(path, mode=mode | 0o055) if not held_back(f"{path}/") else None
    wider = mode | (bits | 4) << 3
    if shift == 3:
        return findings.chmod(path, mode=wider)
    if status.st_gid and mode & 0o070 and bits == 1 and is_folder:
        return findings.chmod(path, mode=mode | 1)  # Its group keeps what it has.
    if is_anothers:
        return None
    # A group that may write to it is not to be replaced by one that then could.
    wider &= ~0o020
    return findings.chmod(path, mode=None if wider == mode else wider, owner=f":{group}")


def _serves_another(status: os.stat_result) -> bool:
    """Whether its group, such as ssl-cert or adm, gives rights that a new group would take away."""
    owner = accounts.find(status.st_uid)
    is_owners = owner is None or owner.pw_gid == status.st_gid
    return 0 < status.st_gid < 1000 and bool(status.st_mode & 0o070) and not is_owners


def _has_code(path: str) -> bool:
    """Root may run it, so no service gets to change it."""
    walk = itertools.islice(os.walk(path), _MOST_FOLDERS)
    files = [os.path.join(top, name) for top, _, names in walk for name in names[:200]] or [path]
    return any(
        os.path.isfile(file) and (file.endswith(_SCRIPTS) or _is_program(file)) for file in files
    )


def _is_program(path: str) -> bool:
    if not os.stat(path).st_mode & 0o111:
        return False
    with open(path, "rb") as file:
        return file.read(4).startswith((b"#!", b"\x7fELF"))


def _with_contents(case: Case, folder: str, owner: str) -> list[Step]:
    """What a `chown -R` or a restore has left in it with the same wrong owner."""
    walk = ((top, sorted(folders + files)) for top, folders, files in os.walk(folder))
    paths = (os.path.join(top, name) for top, names in walk for name in names)
    seen = {path: os.lstat(path) for path in itertools.islice(paths, _MOST_SEEN)}
    wrong = os.stat(folder).st_uid
    found = [
        path
        for path, status in seen.items()
        if status.st_uid == wrong
        and (stat.S_ISDIR(status.st_mode) or (status.st_nlink == 1 and not os.path.islink(path)))
        and not case.scope.hides(path)
    ]
    is_mixed = {status.st_uid for status in seen.values()} - {wrong, _account(case.user).pw_uid}
    if len(found) > _MOST_FILES and not is_mixed:
        return [findings.chmod(folder, owner=owner) | {"recursive": True}]
    return [findings.chmod(path, owner=owner) for path in found[:_MOST_FILES]]


def too_open(case: Case) -> Iterator[Finding]:
    """Daemons refuse a key, or a folder of data, that others can get at."""
    for message in case.says(_TOO_OPEN):
        for path in map(os.path.realpath, PATH.findall(message)):
            if not os.path.exists(path) or not (case.owns(path) or _is_for_login(case, path)):
                continue
            mode = stat.S_IMODE(os.stat(path).st_mode)
            only_writing = "writ" in message.lower() or "ownership or modes" in message
            closed = mode & ~(0o022 if only_writing else 0o077)
            is_mended = any(step.get("path") == path for step in case.steps)
            if (
                closed != mode
                and not is_mended
                and not (SHARED.fullmatch(path) and os.path.isdir(path))
            ):
                cause = f"{path} has mode {mode:03o}, which is too open for it."
                yield Finding(cause, [findings.chmod(path, mode=closed)])


def of_logins(case: Case) -> Iterator[Finding]:
    """sshd refuses the keys of an account whose files others could change."""
    words = set(re.findall(r"[\w-]+", case.problem)) if case.unit.stem == "ssh" else set()
    for account in (each for each in pwd.getpwall() if each.pw_name in words):
        for end, most in _FOR_LOGIN.items():
            path = account.pw_dir + end
            if not _is_for_login(case, path) or os.path.islink(path):
                break
            try:
                status = os.lstat(path)
            except PermissionError:
                return case.scope.lacks(path)
            mode = stat.S_IMODE(status.st_mode)
            if mode & 0o022:
                cause = f"{path} has mode {mode:03o}, which is too open for it."
                yield Finding(cause, [findings.chmod(path, mode=mode & most)])
            if status.st_uid != account.pw_uid and (status.st_uid or not mode & 0o004):
                cause = f"{path} doesn't belong to {account.pw_name}."
                yield Finding(cause, [findings.chmod(path, owner=account.pw_name)])
    return None


def _is_for_login(case: Case, path: str) -> bool:
    homes = [each.pw_dir for each in pwd.getpwall() if each.pw_uid == 0 or each.pw_uid >= 1000]
    is_login = path in (home + end for home in homes for end in _FOR_LOGIN)
    return case.unit.stem == "ssh" and is_login and not case.scope.hides(path)
