"""A real model on this machine's CPU, set up in one folder and without root.

model = install(folder, ConsoleReport())
with serving(folder, model) as base_url:
    ...  # an OpenAI-compatible API that knows model.name
"""

from .catalog import LocalModel, advice
from .installation import install, installed
from .ollama import serving
from .report import ConsoleReport, LocalModelError, Report

__all__ = [
    "ConsoleReport",
    "LocalModel",
    "LocalModelError",
    "Report",
    "advice",
    "install",
    "installed",
    "serving",
]
