"""The models on offer, best first."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LocalModel:
    """What a configuration needs to know about an installed model."""

    name: str
    context_tokens: int


@dataclass(frozen=True)
class Recipe:
    """How to make a ChatML model out of a Hugging Face repository."""

    model: LocalModel
    repository: str
    files: tuple[str, ...]
    # Ollama's OpenAI endpoint resets temperature and top_p to 1 unless a request names them, so
    # only other settings, such as top_k and min_p, can steady a model by default.
    sampling: dict[str, float]
    # For unquantized weights, which are too slow on a CPU.
    quantize: str | None = None
    # llama.cpp's name for the way the model splits text, where Ollama's converter doesn't know it.
    pretokenizer: str | None = None
    # Disk that the import needs beside the download, as a multiple of the download.
    scratch: float = 1.0


# On a CPU the prompt's size decides the wait, and up to this window ZINO keeps it compact.
WINDOW = 8192

# Both are under the Apache 2.0 licence.
RECIPES = (
    # Trained on Hermes-style tool calls, and spends no tokens on reasoning before it answers.
    Recipe(
        LocalModel("qwen3-4b-instruct-2507", WINDOW),
        "unsloth/Qwen3-4B-Instruct-2507-GGUF",
        ("Qwen3-4B-Instruct-2507-Q4_K_M.gguf",),
        sampling={"top_k": 20, "min_p": 0.1},
    ),
    Recipe(
        LocalModel("smollm2-1.7b-instruct", WINDOW),
        "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        (
            "config.json",
            "generation_config.json",
            "special_tokens_map.json",
            "tokenizer.json",
            "tokenizer_config.json",
            "model.safetensors",
        ),
        sampling={"top_k": 1},
        quantize="q8_0",
        pretokenizer="smollm",
        scratch=2.2,
    ),
)
