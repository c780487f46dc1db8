"""Write the configuration, keys and everyone's data to one file, while ZINO runs."""

import argparse
import os
from pathlib import Path

from zino_common.errors import ZinoError

from .. import exits, system
from ..admin import settings_view
from ..archive.layout import Installation
from ..archive.packing import pack
from ..output import complain, print_json, visible


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="such as zino.tar.gz")
    parser.add_argument("--force", action="store_true", help="replace FILE if it exists")
    settings_view.add_config_option(parser)


def run(options: argparse.Namespace) -> int:
    installation, target = Installation(Path(os.path.abspath(options.config))), options.file
    if installation.is_system:
        system.require_root("backup FILE")
    if os.path.lexists(target) and not (options.force and target.is_file()):
        raise ZinoError("exists", f"{target} exists; name another, or replace a file with --force")
    try:
        left_out = pack(installation, target.absolute())
    except OSError as error:
        raise ZinoError("system", f"cannot write the backup {target}: {error}") from None
    if elsewhere := installation.keeps_memory_elsewhere():
        left_out.append("the history and memories in PostgreSQL: save them with pg_dump")
    for line in left_out:
        complain(visible(f"left out {line}"))
    size = target.stat().st_size
    if options.json:
        print_json({"file": str(target), "bytes": size, "left_out": left_out})
    else:
        held = "private data" if elsewhere else "every conversation"
        print(f"wrote {target} ({size:,} bytes); it holds keys and {held}")
    return exits.OK
