"""The wire formats: a request out, stream events in, and no I/O."""

from .anthropic import Anthropic
from .base import Wire
from .gemini import Gemini
from .openai import OpenAI
from .responses import Responses

WIRES: dict[str, Wire] = {
    "openai": OpenAI(),
    "responses": Responses(),
    "anthropic": Anthropic(),
    "gemini": Gemini(),
}
