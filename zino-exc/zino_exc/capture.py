"""Keeps the head and tail of an output of any size."""


class Capture:
    def __init__(self, limit: int) -> None:
        self.size = 0
        self._limit = limit
        self._head = bytearray()
        self._tail = bytearray()

    def add(self, data: bytes) -> None:
        self.size += len(data)
        self._head += data[: self._limit - len(self._head)]
        self._tail += data
        del self._tail[: -self._limit]

    def text(self, limit: int) -> str:
        """At most `limit` bytes of it, saying how many are left out."""
        if self.size <= limit:
            return _decoded(self._head)
        half = max(limit // 2, 1)
        gap = f"\n[… {self.size - 2 * half:,} bytes left out …]\n"
        return _decoded(self._head[:half]) + gap + _decoded(self._tail[-half:])


def _decoded(data: bytearray) -> str:
    # Some servers and databases refuse a NUL.
    return data.decode(errors="replace").replace("\0", "\ufffd")
