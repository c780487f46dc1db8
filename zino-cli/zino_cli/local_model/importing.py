"""Turns downloaded weights into a model in Ollama's store."""

import hashlib
import json
import shutil
import struct
from pathlib import Path
from typing import Any

import httpx

from . import ollama
from .catalog import Recipe
from .ollama import Layout
from .report import LocalModelError, Report

# A GGUF metadata entry up to its value: the key, the type (8, a string) and the value's length.
PRETOKENIZER_ENTRY = b"tokenizer.ggml.pre" + struct.pack("<IQ", 8, len("default"))
HEADER_BYTES = 16 * 2**20


def import_weights(layout: Layout, recipe: Recipe, files: list[Path], report: Report) -> None:
    """Fill an empty store with this one model."""
    report.say("Importing the model into Ollama, which can take a few minutes.")
    # The server starts first because it deletes unused blobs when it does.
    with ollama.running(layout) as api:
        blobs = {file.name: _add_blob(layout, file) for file in files}
        _create(api, recipe, report, files=blobs, quantize=recipe.quantize)
        if recipe.pretokenizer:
            # A blob is named for its content, so the corrected one is imported anew.
            weights = _blobs_in_use(layout)["application/vnd.ollama.image.model"]
            name_pretokenizer(weights, recipe.pretokenizer)
            _create(api, recipe, report, files={"model.gguf": _add_blob(layout, weights)})
    # What remains are the inputs and intermediate results of a conversion.
    for blob in set(layout.blobs.iterdir()) - set(_blobs_in_use(layout).values()):
        blob.unlink()


def name_pretokenizer(gguf: Path, name: str) -> None:
    """Replace the "default" that Ollama's converter writes for a pre-tokenizer it doesn't know.

    The default cuts spaces off punctuation. The model then reads tokens that it wasn't trained on,
    and doubles the spaces in the code that it writes.
    """
    with gguf.open("r+b") as file:
        entry = file.read(HEADER_BYTES).find(PRETOKENIZER_ENTRY + b"default")
        if entry < 0:
            raise LocalModelError(f"Ollama's converter wrote no default pre-tokenizer in {gguf}.")
        file.seek(entry + len(PRETOKENIZER_ENTRY))
        # Padding keeps every offset in the file valid, and llama.cpp reads up to the first NUL.
        file.write(struct.pack(f"{len('default')}s", name.encode()))


def _create(api: httpx.Client, recipe: Recipe, report: Report, **source: Any) -> None:
    request = {
        **source,
        "model": recipe.model.name,
        "template": recipe.template,
        "parameters": {
            # Kept with the model, since the OpenAI endpoint has no way to ask for a window.
            "num_ctx": recipe.model.context_tokens,
            "stop": ["<|im_end|>", "<|im_start|>"],
            # Tool calls and answers must repeat earlier text exactly.
            "repeat_penalty": 1.0,
            # Greedy. The OpenAI endpoint resets the temperature to 1 unless a request names one.
            "top_k": 1,
        },
    }
    with api.stream("POST", "/api/create", json=request) as response:
        ollama.check(response, f"import {recipe.repository}")
        for event in map(json.loads, response.iter_lines()):
            if "error" in event:
                raise LocalModelError(f"Ollama can't import {recipe.repository}: {event['error']}")
            if event.get("completed"):
                report.progress(event["completed"], event["total"])


def _add_blob(layout: Layout, file: Path) -> str:
    """Put a file in the store. Uploading it instead would write gigabytes a second time."""
    with file.open("rb") as content:
        checksum = hashlib.file_digest(content, "sha256").hexdigest()
    blob = layout.blobs / f"sha256-{checksum}"
    try:
        blob.hardlink_to(file)
    except OSError:  # Not every file system has hard links.
        shutil.copyfile(file, blob)
    return f"sha256:{checksum}"


def _blobs_in_use(layout: Layout) -> dict[str, Path]:
    """The files of the store's one model, by media type."""
    [path] = (layout.store / "manifests").rglob("latest")
    manifest = json.loads(path.read_text())
    return {
        part["mediaType"]: layout.blobs / part["digest"].replace(":", "-")
        for part in (manifest["config"], *manifest["layers"])
    }
