"""Tells that nothing was changed in some folders, without looking at their files again."""

import ctypes
import os
import select
import weakref

_libc = ctypes.CDLL(None)

# IN_MODIFY, ATTRIB, CLOSE_WRITE, MOVED_FROM, MOVED_TO, CREATE, DELETE, DELETE_SELF and MOVE_SELF.
_CHANGES = 0x2 | 0x4 | 0x8 | 0x40 | 0x80 | 0x100 | 0x200 | 0x400 | 0x800


class Watch:
    """Events are never read: any one, an overflow included, means that something may have changed.

    The kernel tells of a write through a memory mapping only once that is gone, and of one through
    a hard link only to the folder of that link. So this speaks only for processes that have ended,
    and that could write nowhere else on the same mount.
    """

    def __init__(self) -> None:
        self._descriptor = -1

    @property
    def is_on(self) -> bool:
        return self._descriptor >= 0

    @property
    def is_quiet(self) -> bool:
        if not self.is_on:
            return False
        events = select.poll()
        events.register(self._descriptor, select.POLLIN)
        return not events.poll(0)

    def start(self) -> None:
        """It stays off if the user has no inotify instance left."""
        self._descriptor = _libc.inotify_init1(os.O_CLOEXEC)
        if self.is_on:
            self._close = weakref.finalize(self, os.close, self._descriptor)

    def add(self, folder: int) -> None:
        """Of an open folder. If the user has no watch left, it stops."""
        path = b"/proc/self/fd/%d" % folder
        if self.is_on and _libc.inotify_add_watch(self._descriptor, path, _CHANGES) < 0:
            self.stop()

    def stop(self) -> None:
        if self.is_on:
            self._descriptor = -1
            self._close()
