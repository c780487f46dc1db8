"""The real converter, on a tiny made-up model."""

import json
import sys
from pathlib import Path

import pytest

from zino_cli.local_model import LocalModelError, programs
from zino_cli.local_model.ollama import Layout

gguf = pytest.importorskip("gguf")
np = pytest.importorskip("numpy")

CONFIG = {
    "vocab_size": 5,
    "max_position_embeddings": 128,
    "hidden_size": 256,
    "num_hidden_layers": 1,
    "intermediate_size": 100,
    "num_attention_heads": 32,
    "num_key_value_heads": 2,
    "rms_norm_eps": 1e-6,
    "rope_theta": 5e6,
    "bos_token_id": 3,
    "eos_token_id": 3,
}
TOKENIZER = {
    "model": {"vocab": {"b": 1, "a": 0, "ab": 2}, "merges": [["a", "b"]]},
    "added_tokens": [
        {"id": 3, "content": "<|im_end|>", "special": True},
        {"id": 4, "content": "<tool_call>", "special": False},
    ],
}
SHAPES = {
    "model.embed_tokens.weight": (5, 256),
    "model.layers.0.self_attn.q_proj.weight": (256, 256),
    "model.layers.0.self_attn.k_proj.weight": (16, 256),
    "model.layers.0.self_attn.v_proj.weight": (16, 256),
    "model.layers.0.mlp.up_proj.weight": (100, 256),
    "model.norm.weight": (256,),
}


def write_safetensors(path, tensors, dtype="BF16"):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for name, values in tensors.items():
        raw = values.astype("<f4").view("<u2")[..., 1::2].tobytes()
        span = [len(data), len(data) + len(raw)]
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": span}
        data += raw
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


@pytest.fixture
def weights(tmp_path):
    random = np.random.default_rng(0)
    tensors = {name: random.uniform(-1, 1, shape) for name, shape in SHAPES.items()}
    items = list(tensors.items())
    write_safetensors(tmp_path / "1.safetensors", dict(items[:3]))
    write_safetensors(tmp_path / "2.safetensors", dict(items[3:]))
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    (tmp_path / "tokenizer.json").write_text(json.dumps(TOKENIZER))
    return tensors


@pytest.fixture
def convert(weights, tmp_path, report):
    layout = Layout(tmp_path / "model")
    layout.converter = Path(sys.prefix)
    layout.conversion.mkdir(parents=True)
    return lambda: gguf.GGUFReader(programs.convert(layout, "smollm3_script.py", tmp_path, report))


def test_every_weight_arrives_in_its_place(convert, weights):
    embeddings, query, key, value, up, norm = weights.values()

    def paired(rows):
        return rows[
            [head + row for head in range(0, len(rows), 8) for row in (0, 4, 1, 5, 2, 6, 3, 7)]
        ]

    expected = {
        "token_embd.weight": ("Q8_0", embeddings, 0.01),
        "blk.0.attn_q.weight": ("Q4_K", paired(query), 0.09),
        "blk.0.attn_k.weight": ("Q4_K", paired(key), 0.09),
        "blk.0.attn_v.weight": ("Q4_K", value, 0.09),
        "blk.0.ffn_up.weight": ("Q4_K", up, 0.09),
        "output_norm.weight": ("F32", norm, 0.005),
    }
    tensors = convert().tensors
    assert [tensor.name for tensor in tensors] == list(expected)
    for tensor in tensors:
        kind, values, error = expected[tensor.name]
        assert tensor.tensor_type.name == kind
        found = gguf.dequantize(tensor.data, tensor.tensor_type)
        np.testing.assert_allclose(found, values, atol=error)
    # Ollama counts the parameters from these shapes.
    assert sum(t.n_elements for t in tensors) == sum(w.size for w in weights.values())


def test_four_bits_lose_less_than_the_librarys_own_q4_0(convert, tmp_path):
    random = np.random.default_rng(1)
    groups = random.normal(size=(64, 32)) * random.uniform(0.005, 0.05, (64, 1))
    values = groups.astype(np.float32).reshape(4, 512)
    values[0, :256], values[1, :32] = 0, abs(values[1, :32])
    write_safetensors(tmp_path / "3.safetensors", {"model.layers.0.mlp.down_proj.weight": values})
    ours = gguf.dequantize(convert().tensors[-1].data, gguf.GGMLQuantizationType.Q4_K)
    q4_0 = gguf.GGMLQuantizationType.Q4_0
    theirs = gguf.dequantize(gguf.quantize(values, q4_0), q4_0)
    assert np.linalg.norm(ours - values) < np.linalg.norm(theirs - values)
    assert not ours[0, :256].any()


def test_tool_call_is_text_and_the_end_of_a_message_is_not(convert):
    fields = {name: field.contents() for name, field in convert().fields.items()}
    assert fields["general.architecture"] == "smollm3"
    assert fields["tokenizer.ggml.tokens"] == ["a", "b", "ab", "<|im_end|>", "<tool_call>"]
    kinds = [gguf.TokenType(kind).name for kind in fields["tokenizer.ggml.token_type"]]
    assert kinds[2:] == ["NORMAL", "CONTROL", "USER_DEFINED"]
    assert fields["tokenizer.ggml.merges"] == ["a b"]
    assert fields["tokenizer.ggml.eos_token_id"] == 3
    assert not fields["tokenizer.ggml.add_bos_token"]


@pytest.mark.parametrize(
    ("name", "dtype", "words"),
    [("lm_head.weight", "F16", "is F16, not BF16"), ("novel.weight", "BF16", "unknown tensor")],
)
def test_weights_of_another_kind_are_refused(convert, tmp_path, name, dtype, words):
    write_safetensors(tmp_path / "3.safetensors", {name: np.ones((2, 256))}, dtype)
    with pytest.raises(LocalModelError, match=words):
        convert()
