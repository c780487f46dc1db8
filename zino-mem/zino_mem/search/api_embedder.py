"""models.embedding, by way of the daemon and zino-rtr."""

from collections.abc import Sequence

from zino_common import ops
from zino_common.wire.peer import Request

from .interfaces import Vector


class ApiEmbedder:
    relevant_from: float | None = None
    """Models differ too much in how alike they find unrelated texts."""

    def __init__(self, configuration: ops.Configuration) -> None:
        self.name = f"api {configuration.models[ops.EMBEDDING].model}"

    async def embed(self, request: Request, texts: Sequence[str]) -> list[Vector]:
        return (await request.call(ops.EMBED, ops.Embed(list(texts)))).vectors
