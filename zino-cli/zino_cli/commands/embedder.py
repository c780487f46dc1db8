"""Fetches the local embedder's model, since zino-mem has no network."""

import argparse
import os
from dataclasses import replace
from pathlib import Path

from zino_common.config import loader
from zino_common.errors import ZinoError

from .. import exits
from ..local_model import hub
from ..local_model.errors import LocalModelError, RefusedError
from ..output import print_json

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
# The model comes last, as zino-mem takes it for a sign that the folder is complete.
_FILES = {"": "tokenizer.json", "onnx": "model.onnx"}


def arguments(parser: argparse.ArgumentParser) -> None:
    default = loader.DEFAULT_PATH.with_name("embedder")
    told = f"embedder/ beside the configuration file (default: {default})"
    parser.add_argument("folder", nargs="?", type=Path, default=default, help=told)


def run(options: argparse.Namespace) -> int:
    os.umask(0o022)  # zino-mem has an account of its own.
    try:
        with hub.connect() as client:
            for within, name in _FILES.items():
                (file,) = hub.look_up(client, _REPOSITORY, [str(Path(within, name))], within)
                hub.download(client, replace(file, name=name), options.folder, lambda _: None)
    except (LocalModelError, RefusedError) as error:
        raise ZinoError("system", f"cannot fetch {_REPOSITORY}: {error}") from None
    except OSError as error:
        problem = f"cannot write to {options.folder}: {error.strerror}"
        raise ZinoError("system", f"{problem}; use sudo, or name another folder") from None
    if options.json:
        print_json({"model": _REPOSITORY, "folder": str(options.folder)})
    else:
        print(f"The model is in {options.folder}. To use it, set memory.embedder to `local`.")
    return exits.OK
