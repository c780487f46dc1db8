"""smollm3_script.py FOLDER OUTPUT: make a 4-bit GGUF file of SmolLM3's safetensors.

Ollama runs this architecture, but can't convert it. Runs in a private venv that has gguf and
numpy, where nothing of ZINO can be imported. Holds one tensor in memory at a time.
"""

import json
import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gguf.constants import (
    GGML_QUANT_VERSION,
    MODEL_ARCH,
    GGMLQuantizationType,
    LlamaFileType,
    TokenType,
)
from gguf.gguf_writer import GGUFWriter
from gguf.quants import quant_shape_to_byte_shape, quantize
from gguf.tensor_mapping import TensorNameMap
from numpy.typing import NDArray

ROWS_AT_ONCE = 64


@dataclass(frozen=True)
class Tensor:
    """Where a tensor of bfloat16 lies in a safetensors file."""

    name: str
    shape: tuple[int, ...]
    file: Path
    offset: int

    @property
    def stored_as(self) -> GGMLQuantizationType:
        if len(self.shape) == 1:
            return GGMLQuantizationType.F32
        # The embeddings are also the output layer, which suffers most from rounding.
        if self.name == "model.embed_tokens.weight":
            return GGMLQuantizationType.Q8_0
        # With AVX2, Ollama reads a prompt about a third faster with this than with Q4_0.
        return GGMLQuantizationType.Q4_K


def convert(folder: Path, output: Path) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    tensors = [tensor for file in sorted(folder.glob("*.safetensors")) for tensor in _listed(file)]
    writer = GGUFWriter(output, "smollm3")
    _describe_network(writer, config)
    _describe_tokenizer(writer, config, json.loads((folder / "tokenizer.json").read_bytes()))
    # SmolLM3 names its tensors as Llama does, which older releases of gguf know too.
    names = TensorNameMap(MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for tensor in tensors:
        name = names.get_name(tensor.name, try_suffixes=[".weight"])
        if name is None:
            raise ValueError(f"{tensor.file.name} has an unknown tensor, {tensor.name}")
        shape = quant_shape_to_byte_shape(tensor.shape, tensor.stored_as)
        writer.add_tensor_info(name, shape, np.dtype(np.uint8), math.prod(shape), tensor.stored_as)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for tensor in tensors:
        writer.write_tensor_data(_encoded(tensor, _head_size(config)))
    writer.close()


def _listed(file: Path) -> Iterator[Tensor]:
    with file.open("rb") as content:
        header = json.loads(content.read(int.from_bytes(content.read(8), "little")))
        data = content.tell()
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            raise ValueError(f"{name} in {file.name} is {entry['dtype']}, not BF16")
        yield Tensor(name, tuple(entry["shape"]), file, data + entry["data_offsets"][0])


def _head_size(config: dict[str, Any]) -> int:
    return int(config["hidden_size"] // config["num_attention_heads"])


def _describe_network(writer: GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(LlamaFileType.MOSTLY_Q4_K_S)
    writer.add_quantization_version(GGML_QUANT_VERSION)
    for add, key in (
        (writer.add_vocab_size, "vocab_size"),
        (writer.add_context_length, "max_position_embeddings"),
        (writer.add_embedding_length, "hidden_size"),
        (writer.add_block_count, "num_hidden_layers"),
        (writer.add_feed_forward_length, "intermediate_size"),
        (writer.add_head_count, "num_attention_heads"),
        (writer.add_head_count_kv, "num_key_value_heads"),
        (writer.add_layer_norm_rms_eps, "rms_norm_eps"),
        (writer.add_rope_freq_base, "rope_theta"),
    ):
        add(config[key])
    writer.add_rope_dimension_count(_head_size(config))


def _describe_tokenizer(
    writer: GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]
) -> None:
    tokens = [""] * config["vocab_size"]
    types = [TokenType.NORMAL] * len(tokens)
    for text, number in tokenizer["model"]["vocab"].items():
        tokens[number] = text
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        # A control token is left out of the reply's text, where <tool_call> must appear.
        types[added["id"]] = TokenType.CONTROL if added["special"] else TokenType.USER_DEFINED
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    # Llama 3's, which takes a word that is in the vocabulary whole, as tokenizer.json asks.
    writer.add_tokenizer_pre("llama-bpe")
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _encoded(tensor: Tensor, head_size: int) -> NDArray[Any]:
    source = np.memmap(tensor.file, "<u2", "r", tensor.offset, tensor.shape)
    rows = np.arange(len(source))
    if tensor.name.endswith((".q_proj.weight", ".k_proj.weight")):
        # Rotary embedding pairs each row of a head's first half with the same row of its second.
        # GGUF wants the two side by side.
        head, place = np.divmod(rows, head_size)
        rows = head * head_size + place // 2 + place % 2 * (head_size // 2)
    batches = (rows[start : start + ROWS_AT_ONCE] for start in range(0, len(rows), ROWS_AT_ONCE))
    return np.concatenate([_quantized(_floats(source[some]), tensor.stored_as) for some in batches])


def _quantized(values: NDArray[np.float32], kind: GGMLQuantizationType) -> NDArray[Any]:
    return _q4_k(values) if kind == GGMLQuantizationType.Q4_K else quantize(values, kind)


def _q4_k(rows: NDArray[np.float32]) -> NDArray[Any]:
    """Encode as Q4_K, which the gguf library can only read.

    A block has 8 groups of 32 weights. A weight is `step * level - offset`, with a level of 4 bits.
    Each group's step and offset are 6-bit multiples of two units that the block stores as float16.
    """
    groups = rows.reshape(-1, 8, 32)
    offset_unit, offsets = _six_bits(-groups.min(axis=2, initial=0))
    raised = groups + (offset_unit.astype(np.float32) * offsets)[..., None]
    step_unit, steps = _six_bits(raised.max(axis=2, initial=0) / 15)
    levels = _multiples(raised, (step_unit.astype(np.float32) * steps)[..., None], 15)
    fields = (
        step_unit.view(np.uint8),
        offset_unit.view(np.uint8),
        # The last four groups' top two bits ride on the bytes of the first four.
        steps[:, :4] | (steps[:, 4:] >> 4 << 6),
        offsets[:, :4] | (offsets[:, 4:] >> 4 << 6),
        (steps[:, 4:] & 15) | (offsets[:, 4:] << 4),
        (levels[:, 0::2] | (levels[:, 1::2] << 4)).reshape(-1, 128),
    )
    return np.concatenate(fields, axis=1).reshape(len(rows), -1)


def _six_bits(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """A unit for each row, and the row's values as multiples of it."""
    unit = (values.max(axis=1, keepdims=True) / 63).astype("<f2")
    return unit, _multiples(values, unit.astype(np.float32), 63)


def _multiples(values: NDArray[Any], unit: NDArray[Any], most: int) -> NDArray[Any]:
    nearest: NDArray[Any] = np.rint(values / np.where(unit > 0, unit, np.float32("inf")))
    return nearest.clip(0, most).astype(np.uint8)


def _floats(bfloat16: NDArray[Any]) -> NDArray[np.float32]:
    """A bfloat16 is the upper half of a float32."""
    bits: NDArray[np.uint32] = np.left_shift(np.asarray(bfloat16), 16, dtype=np.uint32)
    return bits.view(np.float32)


if __name__ == "__main__":
    try:
        convert(Path(sys.argv[1]), Path(sys.argv[2]))
    except (OSError, ValueError, KeyError) as error:
        sys.exit(f"{type(error).__name__}: {error}")
