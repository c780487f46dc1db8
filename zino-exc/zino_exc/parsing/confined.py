"""Has a document parsed in a sandbox that holds Python, the parser and that one file."""

import asyncio
import base64
import importlib.util
import json
import tempfile
from pathlib import Path

import zino_common
from zino_common import ops
from zino_common.errors import ZinoError
from zino_common.knowledge import documents
from zino_common.typed import Invalid, decode
from zino_common.wire.peer import Request

from ..sandbox import sandbox
from ..sandbox.bubblewrap import Job, Mount, own_python
from ..sandbox.resource_limits import Bounds

SECONDS = 120
BOUNDS = Bounds(memory_mb=1024, processes=8, disk_mb=1)

_DOCUMENT = "/run/zino/document"
_OURS = "/run/zino/python"
_START = "import sys; sys.path += sys.argv[3:]; import zino_exc.parsing.program as p; p.main()"
_FOR_TEXT = ("bs4", "chardet")
_LIBRARIES = {
    "pdf": ("pypdf",),
    "docx": ("docx", "lxml"),
    "odt": ("odf", "defusedxml"),
    "xlsx": ("openpyxl",),
}
_slots = asyncio.Semaphore(2)


async def parse(request: Request, kind: str) -> ops.Parsed:
    try:
        with tempfile.NamedTemporaryFile(prefix="zino-document-") as file:
            async for piece in request.incoming():
                file.write(base64.b64decode(piece))
            file.flush()
            async with _slots:
                outcome = await sandbox.run(_job(kind, Path(file.name)), SECONDS)
    except OSError as error:
        raise ZinoError("storage", f"zino-exc cannot hold the document: {error.strerror}") from None
    return _parsed(outcome)


def _parsed(outcome: sandbox.Outcome) -> ops.Parsed:
    if outcome.stopped or outcome.exit_status is None:
        limit = outcome.stopped or f"it took more than {SECONDS} seconds"
        raise documents.unreadable(f"reading it was stopped: {limit}; split it")
    if outcome.exit_status:
        last_line = outcome.stderr.text().strip().rpartition("\n")[2][:300]
        raise documents.unreadable(last_line or "the parser crashed on it")
    try:
        return decode(ops.Parsed, json.loads(outcome.stdout.text()))
    except (ValueError, Invalid):
        raise documents.unreadable("the parser gave no usable answer") from None


def _job(kind: str, document: Path) -> Job:
    libraries = sorted(set(map(_folder, _LIBRARIES.get(kind, _FOR_TEXT))))
    ours = (Path(zino_common.__file__).parent, Path(__file__).parents[1])
    python, mounts = own_python(*libraries)
    mounts += [Mount(f"{_OURS}/{package.name}", package) for package in ours]
    command = [python, "-ISBc", _START, kind, _DOCUMENT, _OURS, *map(str, libraries)]
    return Job(command, mounts=[*mounts, Mount(_DOCUMENT, document)], bounds=BOUNDS)


def _folder(library: str) -> Path:
    """All of the folder that holds it, as it uses what is installed beside it."""
    spec = importlib.util.find_spec(library)
    if spec is None or spec.origin is None:
        raise documents.unreadable(f"reading it needs {library}; install python3-{library}")
    return Path(spec.origin).parents[1].resolve()
