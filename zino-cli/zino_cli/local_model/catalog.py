"""The models on offer, best first."""

from dataclasses import dataclass

from . import templates

# What to tell the user that a small model can and can't do.
SMALL = (
    "It can do everyday tasks of one to three steps, but not open-ended repairs or long pieces of "
    "coding. It makes mistakes, so check what matters."
)
WEAK = (
    "It can do a simple task of one step, but often fails at two, and it makes things up. "
    "Check everything that it says it found or did."
)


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
    # What it can and can't do, for the user.
    limits: str
    # Bytes that Ollama takes with the model loaded and its window full.
    memory: float
    template: str = templates.CHATML
    # The script in this package that makes a GGUF file of the download, where Ollama can't.
    converter: str | None = None
    # For unquantized weights, which are too slow on a CPU.
    quantize: str | None = None
    # llama.cpp's name for the way the model splits text, where Ollama's converter doesn't know it.
    pretokenizer: str | None = None
    # Disk that the import needs beside the download, as a multiple of the download.
    scratch: float = 1.0


# A larger one costs memory, and on a CPU takes minutes to read when it is full.
WINDOW = 8192

SMOLLM3 = LocalModel("smollm3-3b", WINDOW)
SMOLLM2 = LocalModel("smollm2-1.7b-instruct", WINDOW)

# All are under the Apache 2.0 licence.
RECIPES = (
    # Trained on Hermes-style tool calls, and spends no tokens on reasoning before it answers.
    Recipe(
        LocalModel("qwen3-4b-instruct-2507", WINDOW),
        "unsloth/Qwen3-4B-Instruct-2507-GGUF",
        ("Qwen3-4B-Instruct-2507-Q4_K_M.gguf",),
        SMALL,
        memory=4.2e9,
    ),
    # Also trained on Hermes-style tool calls. The template turns its reasoning off.
    Recipe(
        SMOLLM3,
        "ggml-org/SmolLM3-3B-GGUF",
        ("SmolLM3-Q4_K_M.gguf",),
        SMALL,
        memory=2.9e9,
        template=templates.SMOLLM3,
    ),
    # The same model from its makers, at three times the download.
    Recipe(
        SMOLLM3,
        "HuggingFaceTB/SmolLM3-3B",
        (
            "config.json",
            "tokenizer.json",
            "model-00001-of-00002.safetensors",
            "model-00002-of-00002.safetensors",
        ),
        SMALL,
        memory=2.9e9,
        template=templates.SMOLLM3,
        converter="smollm3_script.py",
        scratch=0.65,
    ),
    Recipe(
        SMOLLM2,
        "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        (
            "config.json",
            "generation_config.json",
            "special_tokens_map.json",
            "tokenizer.json",
            "tokenizer_config.json",
            "model.safetensors",
        ),
        WEAK,
        # More than SmolLM3, as it has 8 bits a weight and a larger cache for each token.
        memory=3.7e9,
        quantize="q8_0",
        pretokenizer="smollm",
        scratch=2.2,
    ),
)


def advice(model: LocalModel, how_to_replace: str) -> list[str]:
    """What the user should know about an installed model, and how to get a better one."""
    known = {recipe.model.name: recipe.limits for recipe in RECIPES}
    lines = [caution(model.name, known[model.name])] if model.name in known else []
    if model.name == SMOLLM2.name:
        lines.append(f"To replace it with a better one, if that can be had, {how_to_replace}.")
    return lines


def limits_by_size(parameters: int) -> str | None:
    """For a model of which nothing else is known. None if it is large, or its size is unknown."""
    if not 0 < parameters < 10e9:
        return None
    return WEAK if parameters < 2.5e9 else SMALL


def caution(name: str, limits: str) -> str:
    return f"{name} is a small model. {limits}"
