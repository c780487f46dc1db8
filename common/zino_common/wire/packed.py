"""Records that cross ZINO's own links unchanged, turn after turn, such as a tool's definition."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

import msgpack

from ..typed import Invalid, decoder

T = TypeVar("T")


class Packed:
    """A base for frozen dataclasses. One travels as bytes, which are made once and decoded once."""

    __slots__ = ("_packed",)
    _packed: bytes
    KEPT, LARGEST_KEPT = 256, 8192
    """How many of a kind stay decoded, and of how many bytes at most."""

    def packed(self) -> bytes:
        try:
            return self._packed
        except AttributeError:
            object.__setattr__(self, "_packed", pack(vars(self)))
            return self._packed

    @classmethod
    def unpacking(cls, decode_map: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """A decoder that takes such bytes too, and remembers them."""

        def unpack(data: bytes) -> Any:
            try:
                return decode_map(msgpack.unpackb(data))
            except ValueError:
                raise Invalid("is not valid msgpack") from None

        remembered = lru_cache(cls.KEPT)(unpack)

        def decode(value: Any) -> Any:
            if type(value) is not bytes:
                return decode_map(value)
            return remembered(value) if len(value) <= cls.LARGEST_KEPT else unpack(value)

        return decode

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.packed() == other.packed()

    def __hash__(self) -> int:
        return hash(self.packed())


def pack(value: object) -> bytes:
    """As msgpack. Other dataclasses become maps."""
    data: bytes = msgpack.packb(value, default=_plain, unicode_errors="replace")
    return data


def unpack(kind: type[T], data: bytes) -> T:
    """What `pack` made, and the daemon has passed on without reading it."""
    decoded: T = decoder(kind)(msgpack.unpackb(data))  # type: ignore[arg-type]
    return decoded


def _plain(value: object) -> object:
    return value.packed() if isinstance(value, Packed) else vars(value)
