"""Runs a module in a process of its own, so that the bridge never holds what it imports."""

import asyncio
import contextlib
import sys

from zino_common.errors import ZinoError

SECONDS = 30


async def run(module: str, *arguments: str, given: bytes) -> str:
    """Returns what it prints. However it fails, that is a ZinoError."""
    pipe, command = asyncio.subprocess.PIPE, [sys.executable, "-P", "-m", module, *arguments]
    try:
        process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, stderr=pipe
        )
    except OSError as error:
        raise ZinoError("system", f"cannot start {module}: {error.strerror}") from None
    try:
        async with asyncio.timeout(SECONDS):
            printed, complaint = await process.communicate(given)
    except TimeoutError:
        raise ZinoError("system", f"{module} did not end in {SECONDS} seconds") from None
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    if process.returncode:
        said = complaint.decode(errors="replace").strip().rpartition("\n")[2][-300:]
        raise ZinoError("system", said or f"{module} ended with status {process.returncode}")
    return printed.decode()
