"""The embedder, reranker and index that the settings name. Only the chosen ones are imported."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from zino_common import ops
from zino_common.config import variables
from zino_common.errors import ZinoError
from zino_common.wire.peer import Request

from ..sql import dialect
from .interfaces import Embedder, Index, Store, Vector, third_party


class ApiEmbedder:
    """models.embedding, by way of the daemon and zino-rtr."""

    relevant_from: float | None = None
    """Models differ too much in how alike they find unrelated texts."""

    def __init__(self, configuration: ops.Configuration) -> None:
        self.name = f"api {configuration.models[ops.EMBEDDING].model}"

    async def embed(self, request: Request, texts: Sequence[str]) -> list[Vector]:
        return (await request.call(ops.EMBED, list(texts))).vectors


def embedder(configuration: ops.Configuration) -> Callable[[], Embedder]:
    """A mistake in the settings is refused now. The slow work is left to the function returned."""
    name = configuration.memory.embedder or ""
    if name not in ("local", "api"):
        return partial(third_party("memory.embedder", name, "`local`, `api`"), configuration)
    if name == "api":
        if ops.EMBEDDING in configuration.models:
            return partial(ApiEmbedder, configuration)
        raise ZinoError("config", "memory.embedder is `api`, so add the model models.embedding")

    def make() -> Embedder:
        _require("vector", "numpy", "onnxruntime", "tokenizers")
        from .local_embedder import LocalEmbedder

        return LocalEmbedder(configuration)

    return make


def scorer(folders: list[str]) -> Callable[[str, str], float] | None:
    """The local reranker's, if it is installed. Slow."""
    for folder in reversed(folders):
        if (model := Path(folder, "embedder", "reranker", "model.safetensors")).is_file():
            _require("vector", "numpy", "tokenizers")
            from .cross_encoder import CrossEncoder

            return CrossEncoder(model.parent).score
    return None


def index(configuration: ops.Configuration, store: Store) -> Callable[[str], Index]:
    """The function returned takes a name that no other ZINO has."""
    place = configuration.memory.index
    if place != "embedded" and not place.startswith(("/", "http://", "https://")):
        other = third_party("memory.index", place, "`embedded`, Qdrant's URL, an absolute folder")
        return lambda _: other(configuration)
    if place.startswith("/") and dialect(store).shared:
        advice = "use `embedded`, or a Qdrant server's URL"
        raise ZinoError("config", f"hosts can't share a folder as memory.index; {advice}")
    key = variables.secret(configuration.memory.index_key or "", "memory.index_key")
    if not (key.isascii() and key.isprintable()):
        raise ZinoError("config", "memory.index_key holds a stray character; set it again")

    def make(collection: str) -> Index:
        if place == "embedded":
            _require("vector", "numpy")
            from .embedded_index import EmbeddedIndex

            return EmbeddedIndex(store)
        _require("qdrant", "qdrant_client")
        from .qdrant_index import QdrantIndex

        return QdrantIndex(place, key, collection)

    return make


def _require(extra: str, *modules: str) -> None:
    # Else numpy starts a thread for each core, each with buffers that count against LimitDATA.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if missing := [module for module in modules if not find_spec(module)]:
        advice = f"install zino-mem-vector, or with pip zino-agent[{extra}]"
        raise ZinoError("config", f"search by vector needs {', '.join(missing)}; {advice}")
