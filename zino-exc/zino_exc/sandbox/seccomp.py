"""The sandbox's system-call filter, compiled by libseccomp."""

import errno
import os
import socket
from functools import cache

from zino_common.errors import ZinoError

_MACHINES = ("x86_64", "aarch64", "riscv64", "loongarch64")
"""Others have calls such as socketcall, whose arguments lie in memory, where no filter can look."""

_FORBIDDEN = """
    acct add_key bpf chroot delete_module fanotify_init finit_module init_module kcmp
    kexec_file_load kexec_load keyctl mount open_by_handle_at perf_event_open pidfd_getfd pivot_root
    process_vm_readv process_vm_writev ptrace quotactl reboot request_key setns swapoff swapon
    syslog umount2 userfaultfd"""
_ABSENT = (
    # A filter can't see clone3's flags. The C library falls back to clone.
    "clone3 fsconfig fsmount fsopen fspick io_uring_enter io_uring_register io_uring_setup "
    "mount_setattr move_mount open_tree quotactl_fd "
    # These hold memory that belongs to no process, where the monitor wouldn't see it.
    "memfd_create memfd_secret msgget semget shmget"
)
"""Said not to exist, so that programs do what they would on an older kernel."""
_OPEN_TREE_ATTR = 467
"""Newer than Debian's libseccomp, and the same on every machine."""

_NEW_NAMESPACES = (0x20000, *(0x2000000 << shift for shift in range(6)))
_FAMILIES = (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK)
# TIOCSTI and TIOCLINUX type into a terminal; the others are fallocate under older names.
_IOCTLS = (0x5412, 0x541C, 0x40305828, 0x4030582A, 0x40305839)


@cache
def program(machine: str) -> bytes:
    """As classic BPF."""
    if machine not in _MACHINES:
        problem = f"there is no system-call filter for {machine}, only for {', '.join(_MACHINES)}"
        raise ZinoError("sandbox", f"nothing ran: {problem}")
    try:
        try:
            import seccomp
        except ImportError:
            import pyseccomp as seccomp  # The same interface, from PyPI.
    except (ImportError, RuntimeError) as error:
        problem = f"the sandbox needs libseccomp ({error}); install python3-seccomp"
        raise ZinoError("sandbox", f"nothing ran: {problem}") from None

    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    # Another ABI numbers its calls differently, and so would pass every rule.
    rules.set_attr(seccomp.Attr.ACT_BADARCH, seccomp.KILL_PROCESS)
    rules.set_attr(seccomp.Attr.CTL_OPTIMIZE, 2)  # As a tree, which the kernel loads faster.

    def refuse(call: str | int, error: int, *condition: int) -> None:
        rules.add_rule(seccomp.ERRNO(error), call, *[seccomp.Arg(*condition)] if condition else [])

    for name in _FORBIDDEN.split():
        refuse(name, errno.EPERM)
    for name in _ABSENT.split():
        refuse(name, errno.ENOSYS)
    refuse(_OPEN_TREE_ATTR, errno.ENOSYS)
    for flag in _NEW_NAMESPACES:
        refuse("clone", errno.EPERM, 0, seccomp.MASKED_EQ, flag, flag)
        refuse("unshare", errno.EPERM, 0, seccomp.MASKED_EQ, flag, flag)
    for request in _IOCTLS:  # The kernel ignores the upper half, so the filter must too.
        refuse("ioctl", errno.EPERM, 1, seccomp.MASKED_EQ, 0xFFFFFFFF, request)
    for family in set(range(max(_FAMILIES))).difference(_FAMILIES):
        refuse("socket", errno.EAFNOSUPPORT, 0, seccomp.EQ, family)
    refuse("socket", errno.EAFNOSUPPORT, 0, seccomp.GT, max(_FAMILIES))
    # It would fill a disk between two looks. The C library falls back to writing.
    refuse("fallocate", errno.EOPNOTSUPP)

    with open(os.memfd_create("filter"), "w+b", 0) as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()
