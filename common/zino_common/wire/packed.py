"""Records that cross ZINO's own links unchanged, turn after turn, such as a tool's definition."""

from typing import Any

import msgpack


class Packed:
    """A base for frozen dataclasses. One travels as bytes, which are made once and decoded once."""

    __slots__ = ("_packed",)
    _packed: bytes

    def packed(self) -> bytes:
        try:
            return self._packed
        except AttributeError:
            object.__setattr__(self, "_packed", pack(vars(self)))
            return self._packed

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.packed() == other.packed()

    def __hash__(self) -> int:
        return hash(self.packed())


def pack(value: object) -> bytes:
    """As msgpack. Other dataclasses become maps."""
    data: bytes = msgpack.packb(value, default=_plain, unicode_errors="replace")
    return data


def unpack(data: bytes) -> Any:
    return msgpack.unpackb(data)


def _plain(value: object) -> object:
    return value.packed() if isinstance(value, Packed) else vars(value)
