"""The wire formats: a request out, stream events in, and no I/O."""

from .anthropic import Anthropic
from .base import Options, Reply, Wire
from .openai import OpenAI

WIRES: dict[str, Wire] = {"openai": OpenAI(), "anthropic": Anthropic()}

__all__ = ["WIRES", "Options", "Reply", "Wire"]
