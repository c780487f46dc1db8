"""`python3 -m zino_daemon.reload SOCKET`: the unit's ExecReload, which must work without zino-cli.

SIGHUP reloads too, but can't tell systemd that the new configuration was refused.
"""

import asyncio
import json
import sys
from pathlib import Path

from zino_common import api
from zino_common.wire import transport

_ANSWER_SECONDS = 60


async def refusal(path: Path) -> str | None:
    """Ask the daemon to reload. Gives the reason if it didn't."""
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            reader, writer = await transport.connect(path)
            writer.write(json.dumps({"id": 1, "op": api.RELOAD.name}).encode() + b"\n")
            answer = json.loads(await reader.readline())
            writer.close()
    except (OSError, ValueError):
        return f"zino-daemon doesn't answer at {path}"
    return None if answer["type"] == "done" else str(answer["message"])


if __name__ == "__main__":
    sys.exit(asyncio.run(refusal(Path(sys.argv[1]))))
