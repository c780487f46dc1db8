"""Put a backup in place of the configuration, keys and everyone's data."""

import argparse
import os
from pathlib import Path

from zino_common.errors import ZinoError

from .. import exits, system
from ..admin import settings_view
from ..archive.layout import Installation
from ..archive.restoring import restore
from ..output import complain, print_json


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="made by `zino-cli backup`")
    settings_view.add_config_option(parser)


def run(options: argparse.Namespace) -> int:
    installation = Installation(Path(os.path.abspath(options.config)))
    if installation.is_system:
        system.require_root("restore FILE")
    try:
        kept = restore(installation, options.file)
    except OSError as error:
        raise ZinoError("system", f"cannot restore {options.file}: {error}") from None
    if installation.keeps_memory_elsewhere():
        complain("the history and memories in PostgreSQL are as they were; use pg_restore for them")
    if options.json:
        print_json({"file": str(options.file), "kept": list(map(str, kept))})
    else:
        print(f"restored {options.file}")
        for folder in kept:
            print(f"what it replaced is in {folder}; remove that when you are sure")
    return exits.OK
