"""Write the configuration, keys and everyone's data to one file, or bring them back."""

import os
from pathlib import Path

from zino_common.errors import ZinoError

from .. import system
from ..admin.archive.layout import Installation
from ..admin.archive.pack import pack
from ..admin.archive.restore import restore
from ..terminal.output import complain, show, visible
from .parser import Parser


def backup_command(parser: Parser) -> None:
    parser.add("file", type=Path, metavar="FILE", help="such as zino.tar.gz")
    parser.add("--force", action="store_true", help="replace FILE if it exists")
    parser.add_config()
    options = parser.parse()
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
    held = "private data" if elsewhere else "every conversation"
    said = f"wrote {target} ({size:,} bytes); it holds keys and {held}"
    show(options.json, {"file": str(target), "bytes": size, "left_out": left_out}, said)


def restore_command(parser: Parser) -> None:
    parser.add("file", type=Path, metavar="FILE", help="made by `zino-cli backup`")
    parser.add_config()
    options = parser.parse()
    installation = Installation(Path(os.path.abspath(options.config)))
    if installation.is_system:
        system.require_root("restore FILE")
    try:
        kept = restore(installation, options.file)
    except OSError as error:
        raise ZinoError("system", f"cannot restore {options.file}: {error}") from None
    if installation.keeps_memory_elsewhere():
        complain("the history and memories in PostgreSQL are as they were; use pg_restore for them")
    result = {"file": str(options.file), "kept": list(map(str, kept))}
    lines = (f"what it replaced is in {folder}; remove that when you are sure" for folder in kept)
    show(options.json, result, f"restored {options.file}", *lines)
