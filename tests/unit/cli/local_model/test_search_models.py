"""`zino-cli embedder` fetches what zino-mem's local search needs."""

import json
import subprocess
import sys

EMBEDDER = {"tokenizer.json": b"[1]", "onnx/model.onnx": b"embedder"}
RERANKER = {"tokenizer.json": b"[2]", "config.json": b"{}", "model.safetensors": b"reranker"}


def test_a_folder_with_only_the_embedder_gains_the_reranker(fake_hub, tmp_path):
    def fetch():
        command = [sys.executable, "-m", "zino_cli", "--json", "embedder", tmp_path]
        return subprocess.run(command, capture_output=True, text=True)

    def held():
        files = filter(lambda path: path.is_file(), tmp_path.rglob("*"))
        return {str(path.relative_to(tmp_path)): path.read_bytes() for path in files}

    fake_hub.repositories["Xenova/all-MiniLM-L6-v2"] = EMBEDDER
    refused = fetch()
    assert refused.returncode and "cannot fetch cross-encoder/" in refused.stdout + refused.stderr
    assert held() == (old := {"tokenizer.json": b"[1]", "model.onnx": b"embedder"})

    fake_hub.repositories["cross-encoder/ms-marco-MiniLM-L6-v2"] = RERANKER
    assert json.loads(fetch().stdout)["model"] == "Xenova/all-MiniLM-L6-v2"
    assert held() == old | {f"reranker/{name}": data for name, data in RERANKER.items()}
    assert len(fake_hub.ranges) == len(EMBEDDER) + len(RERANKER)
