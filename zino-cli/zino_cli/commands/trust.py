"""Choose the folders whose instructions go with a message."""

import argparse
import os
from pathlib import Path

from zino_common.errors import ZinoError

from .. import exits, instructions, own_files
from ..output import print_json, visible
from ..trusted import Trust


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", metavar="FOLDER", help="(default: the working folder)")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--list", action="store_true", help="list the trusted folders")
    instead.add_argument("--remove", action="store_true", help="stop trusting FOLDER")


def run(options: argparse.Namespace) -> int:
    trust = Trust()
    if options.list:
        lines = trust.folders or ["no folder is trusted"]
    else:
        folder = os.path.realpath(options.folder or ".")
        lines = _remove(trust, folder) if options.remove else _add(trust, folder)
        trust.save()
    if options.json:
        print_json({"folders": trust.folders})
    else:
        print("\n".join(map(visible, lines)))
    return exits.OK


def _add(trust: Trust, folder: str) -> list[str]:
    if not os.path.isdir(folder):
        raise ZinoError("usage", f"{folder} is no folder")
    trust.folders = sorted({*trust.folders, folder})
    files = instructions.files_in(Path(folder)) + own_files.places_in(Path(folder))
    return [f"trusted {folder} and all below it", *(f"  {path}" for path in files)]


def _remove(trust: Trust, folder: str) -> list[str]:
    if folder not in trust.folders:
        raise ZinoError("not_found", f"{folder} is not on the list; see `zino-cli trust --list`")
    trust.folders.remove(folder)
    around = trust.root_of(Path(folder))
    return [f"removed {folder}" + (f", but it lies in the trusted {around}" if around else "")]
