"""Users and groups, by their numbers."""

import grp
import pwd

_FIRST_PERSON, _NOBODY = 1000, 65534


def user(uid: int) -> str:
    account = find(uid)
    return account.pw_name if account else str(uid)


def group(gid: int) -> str:
    try:
        return grp.getgrgid(gid).gr_name
    except KeyError:
        return str(gid)


def find(uid: int) -> pwd.struct_passwd | None:
    try:
        return pwd.getpwuid(uid)
    except KeyError:
        return None


def is_person(account: pwd.struct_passwd) -> bool:
    return account.pw_uid == 0 or _FIRST_PERSON <= account.pw_uid != _NOBODY


def is_unmapped(number: int) -> bool:
    """In zino-exc's user namespace, all accounts but root and its own have this number."""
    return number == _NOBODY
