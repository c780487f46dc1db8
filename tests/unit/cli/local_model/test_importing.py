from zino_cli.local_model.importing import name_pretokenizer


def test_naming_the_pretokenizer_moves_nothing_else(tmp_path):
    header = b"GGUF default tokenizer.ggml.pre\x08\0\0\0\x07\0\0\0\0\0\0\0"
    gguf = tmp_path / "model.gguf"
    gguf.write_bytes(header + b"default" + b"tensors")
    name_pretokenizer(gguf, "smollm")
    assert gguf.read_bytes() == header + b"smollm\0" + b"tensors"
