"""What a third party implements, and names in the settings as MODULE:CLASS. See docs/search.md."""

import importlib
import re
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from zino_common.errors import ZinoError
from zino_common.wire.peer import Request

from ..sql import Connection

T = TypeVar("T")
Vector = list[float]


class Store(Protocol):
    """A database that speaks SQLite's SQL. Made as CLASS(path, migrations)."""

    async def run(self, work: Callable[[Connection], T], *, alone: bool = False) -> T:
        """Do `work` durably and in the order asked; if `alone`, in a transaction of its own."""

    async def execute(self, statement: str, *parameters: object) -> list[Any]: ...


class Embedder(Protocol):
    """Made as CLASS(configuration), in a thread, when first needed.

    If it has a true `english_only`, `relevant_from` holds only for a query in English.
    """

    name: str
    """Every vector is made anew when this changes."""
    relevant_from: float | None
    """The cosine from which a memory is worth recalling unasked, if known."""

    async def embed(self, request: Request, texts: Sequence[str]) -> list[Vector]: ...


class Index(Protocol):
    """Vectors of unit length, by id and scope. Made as CLASS(configuration), like an embedder."""

    async def add(self, scope: int, vectors: dict[int, Vector]) -> None:
        """An id that is there already is replaced."""

    async def remove(self, ids: Sequence[int]) -> None:
        """Unknown ids are ignored."""

    async def nearest(self, scope: int, vector: Vector, limit: int) -> dict[int, float]:
        """Ids and their cosines, best first."""

    async def count(self, scope: int) -> int: ...

    async def clear(self) -> None:
        """Remove everything. The next vectors may have another size."""

    async def close(self) -> None: ...


def third_party(key: str, name: str, choices: str) -> Any:
    """The class that the setting `key` names."""
    if not re.fullmatch(r"\w[\w.]*:\w+", name):
        raise ZinoError("config", f"{key} must be {choices} or MODULE:CLASS")
    module, _, attribute = name.partition(":")
    try:
        return getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        advice = "install it where zino-mem's Python finds it"
        raise ZinoError("config", f"{key}: cannot load {name} ({error}); {advice}") from None
