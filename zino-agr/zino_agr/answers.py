"""Checks an answer against a client's JSON Schema.

A schema can take for ever, by one pattern or by nested choices. So each check is a process of its
own, with a limit on its processor time, and other people's turns go on.
"""

import asyncio
import json
import sys

from zino_common import ops
from zino_common.errors import ZinoError
from zino_common.wire.peer import Request

CPU_SECONDS = 3
_at_once = asyncio.Semaphore(4)


async def check_answer(request: Request, wanted: ops.CheckAnswer) -> ops.Checked:
    command = (sys.executable, "-P", "-m", "zino_agr.fitting", str(CPU_SECONDS))
    pipe = asyncio.subprocess.PIPE
    async with _at_once:
        process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe)
        try:
            output, _ = await process.communicate(json.dumps(vars(wanted)).encode())
        finally:
            if process.returncode is None:
                process.kill()
    if process.returncode:
        raise ZinoError("schema", f"the schema could not be checked in {CPU_SECONDS} seconds")
    verdict = json.loads(output)
    if "unusable" in verdict:
        raise ZinoError("bad_request", f"schema: {verdict['unusable']}")
    return ops.Checked(**verdict)
