"""Sizes of text for a model, estimated without its tokenizer."""

from .image_budget import in_results
from .parts import Exchange
from .record import Reasoning, Step, step_text

BYTES_PER_TOKEN = 3
"""English takes about four. Code, logs and other scripts take fewer, so this errs high."""

PER_IMAGE = 1500

_TURN_OVERHEAD = 24
_STAMP = 14
"""Of that, for the time that goes before a message. In a prompt it is a part of the text."""
_STEP_OVERHEAD = 8


def estimate(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return -(-size // BYTES_PER_TOKEN)


def of_exchange(message: str, steps: list[Step], images: int = 0) -> int:
    """Its size as history, where reasoning is left out. `images` counts the message's."""
    kept = (step for step in steps if not isinstance(step, Reasoning))
    body = sum(estimate(step_text(step)) + _STEP_OVERHEAD for step in kept)
    images += len(in_results(steps))
    return _TURN_OVERHEAD + estimate(message) + body + images * PER_IMAGE


def in_prompt(exchange: Exchange) -> int:
    """With any reasoning that it still has."""
    thought = sum(estimate(step.text) for step in exchange.steps if isinstance(step, Reasoning))
    text = exchange.message + exchange.progress
    return thought + of_exchange(text, exchange.steps, len(exchange.images)) - _STAMP


def head(text: str, size: int) -> str:
    """Its first `size` tokens."""
    return text.encode(errors="replace")[: max(size, 0) * BYTES_PER_TOKEN].decode(errors="ignore")


def clip(text: str, size: int) -> str:
    """Its head and tail, in `size` tokens."""
    if estimate(text) <= size:
        return text
    half = size // 2 - 1
    return f"{head(text, half)} … {head(text[::-1], half)[::-1]}" if half > 0 else ""


def shorten(text: str, limit: int) -> str:
    """The head and tail of a text of more than `limit` characters, saying what is left out."""
    if len(text) <= limit:
        return text
    half = limit // 2
    left_out = len(text) - 2 * half
    return f"{text[:half]}\n[… {left_out:,} characters left out …]\n{text[len(text) - half :]}"
