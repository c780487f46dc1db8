"""Finds what is wrong with a command before anyone is asked about it."""

import re
import shutil
import subprocess

from zino_common.errors import ZinoError

MAX_COMMAND_BYTES = 16_384
_SECONDS = 20
_SHELLCHECK = ["shellcheck", "--norc", "--shell=bash", "--severity=error", "--format=gcc", "-"]


def check(command: str, what: str) -> None:
    try:
        data = command.encode()
    except UnicodeError:
        raise ZinoError("bad_request", f"{what} is not valid Unicode") from None
    if b"\0" in data:
        raise ZinoError("bad_request", f"{what} holds a NUL")
    if len(data) > MAX_COMMAND_BYTES:
        raise ZinoError("too_large", f"{what} may hold at most {MAX_COMMAND_BYTES:,} bytes")
    for words in [["/bin/bash", "-n"]] + [_SHELLCHECK] * bool(shutil.which("shellcheck")):
        try:
            done = subprocess.run(words, input=data, capture_output=True, timeout=_SECONDS)
        except subprocess.TimeoutExpired:
            raise ZinoError("too_large", f"{what} took too long to check; shorten it") from None
        if done.returncode:
            said = (done.stdout + done.stderr).decode(errors="replace").strip()[:2000]
            raise ZinoError("bad_request", f"{what} has errors:\n" + re.sub("(?m)^-:", "", said))
