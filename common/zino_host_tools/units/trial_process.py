"""Runs in a throwaway copy of the file systems: takes a plan's steps there, then a config test.

It is started as a script, so it imports nothing of ZINO's.
"""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any


def device(path: str) -> int:
    """Of the file system on which it is, or would be made."""
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return os.stat(path).st_dev


def _take(step: dict[str, Any]) -> None:
    path = Path(step["path"])
    match step["do"]:
        case "edit":
            data, old, new = path.read_bytes(), step["old"].encode(), step["new"].encode()
            # A suggestion has plain line ends, whatever the file has.
            pattern = rb"\r?\n".join(map(re.escape, old.split(b"\n")))
            if b"\r\n" in data:
                new = new.replace(b"\n", b"\r\n")
            path.write_bytes(new.join(re.split(pattern, data)))
        case "write":
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(step["content"])
        case "mkdir":
            path.mkdir(parents=True, exist_ok=True)
        case "link":
            path.unlink(missing_ok=True)
            path.symlink_to(step["target"])
        case "remove" if path.is_symlink() or not path.is_dir():
            path.unlink()
    if "owner" in step:
        user, _, group = step["owner"].partition(":")
        shutil.chown(path, user or path.stat().st_uid, group or path.stat().st_gid)
    if "mode" in step:
        path.chmod(int(step["mode"], 8))


def main() -> int:
    order = json.load(sys.stdin)
    for step, outside in order["steps"]:
        if device(step["path"]) != outside:  # Else it is the real file.
            with contextlib.suppress(OSError, LookupError):
                _take(step)
    # Postfix, for one, says what is wrong only to a terminal.
    screen, terminal = os.openpty()
    test = subprocess.Popen(
        order["test"], stdin=subprocess.DEVNULL, stdout=terminal, stderr=terminal
    )
    os.close(terminal)
    with contextlib.suppress(OSError):
        while said := os.read(screen, 65536):
            sys.stdout.buffer.write(said)
    return test.wait()


if __name__ == "__main__":
    sys.exit(main())
