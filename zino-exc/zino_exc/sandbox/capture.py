"""Keeps the head and tail of an output of any size."""


class Capture:
    def __init__(self, limit: int) -> None:
        self.size = 0
        self._half = limit // 2
        self._head = bytearray()
        self._tail = bytearray()

    def add(self, data: bytes) -> None:
        self.size += len(data)
        room = self._half - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: -self._half]

    def text(self) -> str:
        head, tail = bytes(self._head), bytes(self._tail)
        if self.size == len(head) + len(tail):
            return decoded(head + tail)
        # At the ends of lines, as half a secret wouldn't be recognised and masked.
        head, tail = head.rpartition(b"\n")[0] or head, tail.partition(b"\n")[2] or tail
        return joined(head, self.size, tail)


def joined(head: bytes, size: int, tail: bytes, where: str = "") -> str:
    """The two ends of `size` bytes, saying how many are left out."""
    gap = f"\n[… {size - len(head) - len(tail):,} bytes left out{where} …]\n"
    return decoded(head) + gap + decoded(tail)


def decoded(data: bytes) -> str:
    # Some servers and databases refuse a NUL.
    return data.decode(errors="replace").replace("\0", "\ufffd")
