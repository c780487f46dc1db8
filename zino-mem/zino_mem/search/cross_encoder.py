"""Runs a BERT cross-encoder, such as ms-marco-MiniLM-L6-v2, from its published weights."""

import json
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .local_embedder import tokenizer

Array = NDArray[np.float32]

_TOKENS = 256


class CrossEncoder:
    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self._layers, self._heads = config["num_hidden_layers"], config["num_attention_heads"]
        self._epsilon = config["layer_norm_eps"]
        self._weights = _arrays(folder / "model.safetensors")
        self._tokenizer = tokenizer(folder)
        self._tokenizer.enable_truncation(_TOKENS)

    def score(self, question: str, text: str) -> float:
        pair = self._tokenizer.encode(question, text)
        rows = {"word": pair.ids, "token_type": pair.type_ids, "position": list(range(len(pair)))}
        parts = [self._weights[f"bert.embeddings.{k}_embeddings.weight"][rows[k]] for k in rows]
        states = self._normalised("bert.embeddings", np.sum(parts, axis=0))
        for number in range(self._layers):
            # The score needs only the first token of the last layer.
            wanted = states[:1] if number == self._layers - 1 else states
            states = self._layer(f"bert.encoder.layer.{number}", states, wanted)
        pooled = np.tanh(self._linear("bert.pooler.dense", states))
        return float(self._linear("classifier", pooled).item())

    def _layer(self, name: str, states: Array, wanted: Array) -> Array:
        queries = self._by_head(f"{name}.attention.self.query", wanted)
        keys = self._by_head(f"{name}.attention.self.key", states)
        values = self._by_head(f"{name}.attention.self.value", states)
        shares = queries / math.sqrt(queries.shape[-1]) @ keys.transpose(0, 2, 1)
        shares = np.exp(shares - shares.max(axis=-1, keepdims=True))
        attended = shares @ values / shares.sum(axis=-1, keepdims=True)
        joined = attended.transpose(1, 0, 2).reshape(wanted.shape)
        states = self._added(f"{name}.attention.output", joined, wanted)
        inner = _gelu(self._linear(f"{name}.intermediate.dense", states))
        return self._added(f"{name}.output", inner, states)

    def _by_head(self, name: str, states: Array) -> Array:
        return self._linear(name, states).reshape(len(states), self._heads, -1).transpose(1, 0, 2)

    def _added(self, name: str, change: Array, states: Array) -> Array:
        return self._normalised(name, self._linear(f"{name}.dense", change) + states)

    def _linear(self, name: str, states: Array) -> Array:
        result = states @ self._weights[f"{name}.weight"].T
        result += self._weights[f"{name}.bias"]
        return result

    def _normalised(self, name: str, states: Array) -> Array:
        states -= states.mean(axis=-1, keepdims=True)
        states /= np.sqrt(np.square(states).mean(axis=-1, keepdims=True) + self._epsilon)
        states *= self._weights[f"{name}.LayerNorm.weight"]
        states += self._weights[f"{name}.LayerNorm.bias"]
        return states


def _gelu(x: Array) -> Array:
    """By tanh, as NumPy has no erf. In place, since these are the largest arrays."""
    result = np.square(x)
    result *= 0.044715 * math.sqrt(2 / math.pi)
    result += math.sqrt(2 / math.pi)
    result *= x
    np.tanh(result, out=result)
    result += 1
    result *= x
    result *= 0.5
    return result


def _arrays(path: Path) -> dict[str, Array]:
    """A safetensors file is the size of a JSON table of contents, that table, and the arrays."""
    with path.open("rb") as file:
        size = int.from_bytes(file.read(8), "little")
        contents = json.loads(file.read(size))
        data = np.fromfile(file, np.uint8)
    return {
        name: data[slice(*each["data_offsets"])].view("<f4").reshape(each["shape"])
        for name, each in contents.items()
        if each.get("dtype") == "F32"
    }
