"""Runs the installed Ollama, on loopback and with its cloud features off."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from .catalog import LocalModel
from .processes import in_background, last_lines
from .report import LocalModelError

START_SECONDS = 60
# The longest silence to sit out while a slow disk loads or converts a model.
SILENCE_SECONDS = 1800


class Layout:
    """What lies where in the model's folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.lock = self.folder / "lock"
        self.downloads = self.folder / "downloads"
        # Holds the converter and its result, until that is imported.
        self.conversion = self.folder / "conversion"
        self.converter = self.conversion / "converter"
        self.prefix = self.folder / "ollama"
        self.program = self.prefix / "bin/ollama"
        # Ollama insists on a key pair in its home, which must not be the user's.
        self.home = self.folder / "home"
        self.store = self.folder / "store"
        self.blobs = self.store / "blobs"
        self.log = self.folder / "ollama.log"
        # Written last: while it is missing, the installation is unfinished.
        self.receipt = self.folder / "model.json"


def environment(layout: Layout, port: int) -> dict[str, str]:
    """All of the server's: inheriting the user's OLLAMA_* variables could undo these."""
    return {
        "PATH": "/usr/bin:/bin",
        "HOME": str(layout.home),
        "OLLAMA_MODELS": str(layout.store),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        # Otherwise it asks its maker for recommended models at every start.
        "OLLAMA_NO_CLOUD": "1",
        # Unloading would also drop the cached prompt, which takes a CPU long to read again.
        "OLLAMA_KEEP_ALIVE": "-1",
        "OLLAMA_NUM_PARALLEL": "1",
    }


@contextmanager
def serving(folder: Path, model: LocalModel) -> Iterator[str]:
    """Serve the model, loaded, for the length of the block. Gives the API's base URL."""
    with running(Layout(folder)) as api:
        # A request without a prompt only loads the model.
        check(api.post("/api/generate", json={"model": model.name}), f"load {model.name}")
        yield str(api.base_url.join("/v1"))


@contextmanager
def running(layout: Layout) -> Iterator[httpx.Client]:
    """Run the server on a free port for the length of the block. Gives a client of its own API."""
    port = _free_port()
    with (
        in_background((layout.program, "serve"), layout.log, environment(layout, port)) as server,
        # trust_env would send loopback requests to the user's proxy.
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}", timeout=SILENCE_SECONDS, trust_env=False
        ) as api,
    ):
        _wait_until_up(server, api, layout.log)
        try:
            yield api
        except httpx.TransportError as error:
            raise LocalModelError(
                f"Ollama stopped answering ({error}); is memory short? See {layout.log}."
            ) from error


def check(response: httpx.Response, action: str) -> None:
    if not response.is_success:
        response.read()
        raise LocalModelError(f"Ollama can't {action}: {response.text.strip()}")


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _wait_until_up(server: subprocess.Popen[bytes], api: httpx.Client, log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            api.get("/api/version", timeout=5)
            return
        time.sleep(0.05)
    raise LocalModelError(f"Ollama didn't start:\n{last_lines(log)}")
