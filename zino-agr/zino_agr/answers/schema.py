"""Checks an answer against a client's JSON Schema.

A schema can take for ever, by one pattern or by nested choices. So each check is a process of its
own, with a limit on its processor time, and other people's turns go on.
"""

import asyncio
import json
import sys
from typing import Any

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.prompt.record import MISFIT, Interjection, answer, with_schema
from zino_common.wire.peer import Request

CPU_SECONDS = 3
RETRIES = 3
_at_once = asyncio.Semaphore(4)


async def check_answer(request: Request, wanted: ops.CheckAnswer) -> ops.Checked:
    steps = wanted.steps
    verdict = await _verdict(wanted.schema, None if steps is None else answer(steps))
    if not (steps is not None and (problem := verdict.get("problem"))):
        return ops.Checked(verdict.get("value"))
    tries = 1 + sum(isinstance(s, Interjection) and s.mail_id.startswith(MISFIT) for s in steps)
    if tries > RETRIES:
        raise ZinoError("schema", f"no answer fitted the schema in {tries} tries: {problem}")
    text = f"That doesn't fit the schema: {problem}\nAnswer again, with the JSON alone."
    return ops.Checked(correction=Interjection(text, "ZINO", f"{MISFIT}{tries}"))


async def check_schemas(request: Request, workflow: "api.Workflow") -> None:
    checked = []
    for key, step in workflow.steps.items():
        if step.schema is not None and step.schema not in checked:
            try:
                with_schema("", step.schema)
                await _verdict(step.schema, None)
            except ZinoError as error:
                raise ZinoError(error.code, f"steps.{key}: {error.message}") from None
            checked.append(step.schema)


async def _verdict(schema: dict[str, Any], text: str | None) -> dict[str, Any]:
    question = json.dumps({"schema": schema, "text": text}).encode()
    command = (sys.executable, "-P", "-m", "zino_agr.answers.schema_process", str(CPU_SECONDS))
    pipe = asyncio.subprocess.PIPE
    async with _at_once:
        process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe)
        try:
            output, _ = await process.communicate(question)
        finally:
            if process.returncode is None:
                process.kill()
    if process.returncode:
        raise ZinoError("schema", f"the schema could not be checked in {CPU_SECONDS} seconds")
    verdict: dict[str, Any] = json.loads(output)
    if "unusable" in verdict:
        raise ZinoError("bad_request", f"schema: {verdict['unusable']}")
    return verdict
