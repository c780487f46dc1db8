"""Makes a GGUF file of weights that Ollama's own converter doesn't know."""

from pathlib import Path

from . import venvs
from .layout import Layout
from .report import Report
from .tether import run_step

# llama.cpp's own library, which brings numpy. py-rattler can't install conda-forge's build of it,
# whose entry points are malformed.
GGUF = "gguf>=0.17,<0.20"
# Roughly.
DOWNLOAD_BYTES = 30_000_000
DISK_BYTES = 200_000_000
CONVERT_SECONDS = 3 * 3600


def prepare(layout: Layout, report: Report) -> None:
    report.say("Installing the gguf library, for the conversion only.")
    layout.conversion.mkdir()
    venvs.make_venv(layout.converter, GGUF, layout.conversion / "log")


def convert(layout: Layout, script: str, weights: Path, report: Report) -> Path:
    """Run one of this package's scripts on a folder of weights. Gives the file that it made."""
    report.say("Converting the weights to 4 bits, which takes a few minutes.")
    output = layout.conversion / "model.gguf"
    python = layout.converter / "bin/python"
    argv = (python, "-I", Path(__file__).with_name(script), weights, output)
    run_step("Converting the weights", argv, layout.conversion / "log", CONVERT_SECONDS)
    return output
