"""The sandbox's system-call filter, as the classic BPF that `bwrap --seccomp` takes."""

import errno
import socket
import struct
from functools import cache

from zino_common.errors import ZinoError

_X86_64, _GENERIC = 0, 1
_MACHINES = {
    "x86_64": (0xC000003E, _X86_64),
    "aarch64": (0xC00000B7, _GENERIC),
    "riscv64": (0xC00000F3, _GENERIC),
    "loongarch64": (0xC0000102, _GENERIC),
}
"""Each one's AUDIT_ARCH, and its column in the numbers below."""

_FORBIDDEN = {
    "acct": (163, 89),
    "add_key": (248, 217),
    "bpf": (321, 280),
    "chroot": (161, 51),
    "delete_module": (176, 106),
    "fanotify_init": (300, 262),
    "finit_module": (313, 273),
    "init_module": (175, 105),
    "kcmp": (312, 272),
    "kexec_file_load": (320, 294),
    "kexec_load": (246, 104),
    "keyctl": (250, 219),
    "mount": (165, 40),
    "open_by_handle_at": (304, 265),
    "perf_event_open": (298, 241),
    "pidfd_getfd": (438, 438),
    "pivot_root": (155, 41),
    "process_vm_readv": (310, 270),
    "process_vm_writev": (311, 271),
    "ptrace": (101, 117),
    "quotactl": (179, 60),
    "reboot": (169, 142),
    "request_key": (249, 218),
    "setns": (308, 268),
    "swapoff": (168, 225),
    "swapon": (167, 224),
    "syslog": (103, 116),
    "umount2": (166, 39),
    "userfaultfd": (323, 282),
}
_ABSENT = {
    # A filter can't see clone3's flags. The C library falls back to clone.
    "clone3": (435, 435),
    "fsconfig": (431, 431),
    "fsmount": (432, 432),
    "fsopen": (430, 430),
    "fspick": (433, 433),
    "io_uring_enter": (426, 426),
    "io_uring_register": (427, 427),
    "io_uring_setup": (425, 425),
    "mount_setattr": (442, 442),
    "move_mount": (429, 429),
    "open_tree": (428, 428),
    "open_tree_attr": (467, 467),
    "quotactl_fd": (443, 443),
    # These hold memory that belongs to no process, where the watcher wouldn't see it.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "msgget": (68, 186),
    "semget": (64, 190),
    "shmget": (29, 194),
}
"""Said not to exist, so that programs do what they would on an older kernel."""
_CLONE, _UNSHARE, _IOCTL, _SOCKET, _FALLOCATE = (56, 220), (272, 97), (16, 29), (41, 198), (285, 47)

_NEW_NAMESPACES = 0x7E020000
_X32 = 0x40000000
_FAMILIES = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK)
# TIOCSTI and TIOCLINUX type into a terminal; the others are fallocate under older names.
_IOCTLS = (0x5412, 0x541C, 0x40305828, 0x4030582A, 0x40305839)

_LOAD, _EQUALS, _AT_LEAST, _HAS_BITS, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24

Code = list[bytes]


def _step(operation: int, value: int, if_so: int = 0, if_not: int = 0) -> Code:
    return [struct.pack("=HBBI", operation, if_so, if_not, value)]


def _when(test: int, value: int, then: Code) -> Code:
    return _step(test, value, 0, len(then)) + then


def _fail(number: int) -> Code:
    return _step(_RETURN, 0x00050000 | number)


_ALLOW = _step(_RETURN, 0x7FFF0000)
_KILL = _step(_RETURN, 0x80000000)


@cache
def program(machine: str) -> bytes:
    if machine not in _MACHINES:
        known = ", ".join(_MACHINES)
        problem = f"there is no system-call filter for {machine}, only for {known}"
        raise ZinoError("sandbox", f"nothing ran: {problem}")
    architecture, column = _MACHINES[machine]
    refuse = _fail(errno.EPERM)

    namespaces = _step(_LOAD, _FIRST_ARGUMENT) + _when(_HAS_BITS, _NEW_NAMESPACES, refuse) + _ALLOW
    ioctls = _step(_LOAD, _SECOND_ARGUMENT)
    for request in _IOCTLS:
        ioctls += _when(_EQUALS, request, refuse)
    families = _step(_LOAD, _FIRST_ARGUMENT)
    for family in _FAMILIES:
        families += _when(_EQUALS, family, _ALLOW)
    rules = [
        *((numbers, refuse) for numbers in _FORBIDDEN.values()),
        *((numbers, _fail(errno.ENOSYS)) for numbers in _ABSENT.values()),
        (_CLONE, namespaces),
        (_UNSHARE, namespaces),
        (_IOCTL, ioctls + _ALLOW),
        (_SOCKET, families + _fail(errno.EAFNOSUPPORT)),
        # It would fill a disk between two looks. The C library falls back to writing.
        (_FALLOCATE, _fail(errno.EOPNOTSUPP)),
    ]

    # Another ABI numbers its calls differently, and so would pass every rule.
    code = _step(_LOAD, _ARCHITECTURE) + _step(_EQUALS, architecture, 1, 0) + _KILL
    code += _step(_LOAD, _NUMBER) + _when(_AT_LEAST, _X32, _fail(errno.ENOSYS))
    for numbers, then in rules:
        code += _when(_EQUALS, numbers[column], then)
    return b"".join(code + _ALLOW)
