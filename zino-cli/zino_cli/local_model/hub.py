"""Downloads from Hugging Face that resume, and that appear only once they are checked."""

import hashlib
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from .report import LocalModelError, RefusedError

REFUSALS = {401, 403, 404, 410, 451}
# Seconds before each new try. A try that gets further than all before it starts the list afresh.
RETRY_PAUSES = (1.0, 3.0, 10.0)


@dataclass(frozen=True)
class RemoteFile:
    name: str
    url: str
    size: int
    # The hub gives a SHA-256 for large files, and Git's blob id for the others.
    checksum: str
    large: bool


def connect() -> httpx.Client:
    # Offsets into a compressed body would not be offsets into the file.
    return httpx.Client(follow_redirects=True, timeout=60, headers={"Accept-Encoding": "identity"})


def look_up(
    client: httpx.Client, repository: str, names: Iterable[str], folder: str = ""
) -> list[RemoteFile]:
    """Find the size and checksum of each named file."""
    endpoint = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    url = f"{endpoint}/api/models/{repository}/tree/main/{folder}".rstrip("/")
    try:
        response = client.get(url)
        _check_status(response)
        listed = {
            entry["path"]: _remote_file(entry, f"{endpoint}/{repository}/resolve/main")
            for entry in response.json()
            if entry["type"] == "file"
        }
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise LocalModelError(
            f"Can't read {url}: {error}. Check the network, or set HF_ENDPOINT to a mirror."
        ) from error
    except (ValueError, KeyError, TypeError) as error:
        raise LocalModelError(f"{url} is not a list of files. Check HF_ENDPOINT.") from error
    try:
        return [listed[name] for name in names]
    except KeyError as missing:
        raise RefusedError(f"it has no file {missing}") from None


def bytes_present(file: RemoteFile, folder: Path) -> int:
    """How much of the file earlier runs have left in the folder."""
    return max(_size(folder / file.name), _size(_partial(file, folder)))


def download(
    client: httpx.Client, file: RemoteFile, folder: Path, progress: Callable[[int], None]
) -> Path:
    """Fetch what is missing of the file. `progress` gets the number of bytes present."""
    target, partial = folder / file.name, _partial(file, folder)
    if target.exists() and _is_intact(file, target):
        progress(file.size)
        return target
    folder.mkdir(parents=True, exist_ok=True)
    partial.touch()
    _fetch_with_retries(client, file, partial, progress)
    if not _is_intact(file, partial):
        partial.unlink()
        raise LocalModelError(
            f"{file.url} doesn't match its checksum and was discarded. Run this again."
        )
    return partial.replace(target)


def _fetch_with_retries(
    client: httpx.Client, file: RemoteFile, partial: Path, progress: Callable[[int], None]
) -> None:
    furthest, pauses = _size(partial), iter(RETRY_PAUSES)
    while _size(partial) < file.size:
        try:
            _fetch_rest(client, file, partial, progress)
        except httpx.HTTPError as error:
            if _size(partial) > furthest:
                furthest, pauses = _size(partial), iter(RETRY_PAUSES)
            if (pause := next(pauses, None)) is None:
                raise LocalModelError(
                    f"Downloading {file.url} failed: {error}. Run this again to resume."
                ) from error
            time.sleep(pause)


def _fetch_rest(
    client: httpx.Client, file: RemoteFile, partial: Path, progress: Callable[[int], None]
) -> None:
    offset = _size(partial)
    headers = {"Range": f"bytes={offset}-"} if offset else {}
    with client.stream("GET", file.url, headers=headers) as response:
        _check_status(response)
        resumed = response.status_code == httpx.codes.PARTIAL_CONTENT
        with partial.open("ab" if resumed else "wb") as output:
            for chunk in response.iter_bytes():
                output.write(chunk)
                if output.tell() > file.size:
                    return  # An endless body must not fill the disk; the checksum rejects it.
                progress(output.tell())
    if _size(partial) < file.size:
        raise httpx.ReadError("the file ended early")


def _remote_file(entry: dict[str, Any], base_url: str) -> RemoteFile:
    name, large = entry["path"], entry.get("lfs")
    stored = large or entry
    return RemoteFile(name, f"{base_url}/{name}", int(stored["size"]), stored["oid"], bool(large))


def _check_status(response: httpx.Response) -> None:
    answer = f"{response.url.host} answered HTTP {response.status_code}"
    if response.status_code in REFUSALS:
        raise RefusedError(answer)
    if not response.is_success:
        raise httpx.HTTPStatusError(answer, request=response.request, response=response)


def _is_intact(file: RemoteFile, path: Path) -> bool:
    start = hashlib.sha256() if file.large else hashlib.sha1(b"blob %d\0" % file.size)
    with path.open("rb") as content:
        return hashlib.file_digest(content, lambda: start).hexdigest() == file.checksum


def _partial(file: RemoteFile, folder: Path) -> Path:
    return folder / f"{file.name}.partial"


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
