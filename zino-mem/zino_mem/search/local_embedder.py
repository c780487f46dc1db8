"""all-MiniLM-L6-v2, or a model like it, on this machine's CPU."""

import asyncio
import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from zino_common import ops
from zino_common.errors import ZinoError
from zino_common.wire.peer import Request

from .interfaces import Vector

_TOKENS = 256
_THE_IN_ENGLISH_BERT = 1996
"""A model with that vocabulary finds any two texts of another language alike."""


class LocalEmbedder:
    relevant_from: float | None = 0.45

    def __init__(self, configuration: ops.Configuration) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read as it is imported.
        import onnxruntime

        model = _model_file(configuration.folders)
        with model.open("rb") as file:
            self.name = f"local {hashlib.file_digest(file, 'sha256').hexdigest()}"
        self._tokenizer = tokenizer(model.parent)
        self.english_only = self._tokenizer.token_to_id("the") == _THE_IN_ENGLISH_BERT
        options = onnxruntime.SessionOptions()
        # Leaves the other cores to turns, and needs no system call that the unit forbids.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(str(model), options, ["CPUExecutionProvider"])

    async def embed(self, request: Request, texts: Sequence[str]) -> list[Vector]:
        return await asyncio.to_thread(lambda: [self._embed(text) for text in texts])

    def _embed(self, text: str) -> Vector:
        """One at a time: on a CPU, padding costs more than batches save."""
        ids = self._tokenizer.encode(text).ids
        tokens = np.array([ids[:-1][: _TOKENS - 1] + ids[-1:]], dtype=np.int64)
        known = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
        }
        inputs = {each.name: known[each.name] for each in self._session.get_inputs()}
        vector: Vector = self._session.run(None, inputs)[0][0].mean(axis=0).tolist()
        return vector


def tokenizer(folder: Path) -> Any:
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    import tokenizers

    # The file may ask for every text to be padded or cut to 128 tokens.
    described = json.loads((folder / "tokenizer.json").read_bytes())
    described |= {"padding": None, "truncation": None}
    return tokenizers.Tokenizer.from_str(json.dumps(described))


def _model_file(folders: list[str]) -> Path:
    places = [Path(folder, "embedder", "model.onnx") for folder in reversed(folders)]
    for place in places:
        if place.is_file():
            return place
    advice = f"run `zino-cli embedder {places[0].parent}`"
    raise ZinoError("config", f"memory.embedder is `local`, but its model is missing; {advice}")
