"""A ZINO of the program's own, for a machine where none is installed."""

import asyncio
import contextlib
import importlib.util
import io
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import yaml

from zino_common.config.variables import names
from zino_common.files import read_text

from . import reaper
from .client.aio import PathLike, private_socket
from .errors import Unavailable, ZinoError, classified

_START_SECONDS = 60
_LONGEST_TEMP_FOLDER = 70
"""Bytes. A socket's whole path holds 107."""
_KEYS = ("base_url", "model", "api_key", "provider")
_SUPERVISORS = ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID", "LISTEN_PID", "LISTEN_FDS")
"""Variables that systemd meant for the program, and that the daemon would take for its own."""


class Standalone:
    """For `with` or `async with`. An Agent or Client that is made or run in the block uses it."""

    socket: str

    def __init__(
        self,
        *,
        base_url: str | None = None,
        model: str | None = None,
        api_key: str | None = None,
        provider: str | None = None,
        env_file: PathLike | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        given = dict(zip(_KEYS, (base_url, model, api_key, provider), strict=True))
        from_file = _read_env(Path(env_file)) if env_file else {}
        self._env = {k: v for k, v in os.environ.items() if k not in _SUPERVISORS} | from_file
        # A key in the environment belongs to the server named there, and must go to no other.
        named = _named(from_file if env_file or base_url or provider else os.environ, provider)
        self._model: dict[str, str] = {}
        for key, value in given.items():
            if value := value or named[key]:
                variable = f"ZINO_PRIVATE_{key.upper()}"
                self._env[variable], self._model[key] = value, f"${{{variable}}}"
        if "model" not in self._model:
            where = env_file or "an env_file"
            raise Unavailable(
                "no_model", f"no model is named; give model=, or LLM_MODEL in {where}"
            )
        self._settings = _checked(settings or {})
        self._stack: contextlib.ExitStack | None = None

    def __enter__(self) -> Self:
        self._start()
        return self._adopt()

    def __exit__(self, *_: object) -> None:
        private_socket.set(self._outer)
        self._stop()

    async def __aenter__(self) -> Self:
        starting = asyncio.ensure_future(asyncio.to_thread(self._start))
        try:
            await asyncio.shield(starting)
        except asyncio.CancelledError:
            await asyncio.gather(starting, return_exceptions=True)
            await asyncio.to_thread(self._stop)
            raise
        return self._adopt()

    async def __aexit__(self, *_: object) -> None:
        private_socket.set(self._outer)
        await asyncio.to_thread(self._stop)

    def _adopt(self) -> Self:
        self._outer = private_socket.get()
        private_socket.set(self.socket)
        return self

    def _start(self) -> None:
        if self._stack:
            raise RuntimeError("this Standalone is already running")
        if not importlib.util.find_spec("zino_daemon"):
            raise Unavailable("not_installed", "a private ZINO needs the package zino-daemon")
        with contextlib.ExitStack() as stack:
            roomy = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMP_FOLDER
            folder = Path(tempfile.mkdtemp(prefix="zino-", dir=None if roomy else "/tmp"))
            stack.callback(reaper.remove, folder)
            self.socket = str(folder / "daemon.sock")
            log = stack.enter_context(tempfile.TemporaryFile("a+", errors="replace", dir=folder))
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", reaper.__name__, self._configure(folder)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=self._env,
                start_new_session=True,  # Ctrl-C is for the program, which may go on.
            )
            # A byte, since a process that the program has forked may keep the pipe open.
            stack.callback(process.communicate, b"\n")
            if not self._listens(process):
                log.seek(0)
                said = log.read()[-2000:].strip() or f"no sign of it in {_START_SECONDS} seconds"
                code = "config" if process.returncode == os.EX_CONFIG else "unavailable"
                raise Unavailable(code, f"the private ZINO did not start: {said}")
            self._stack = stack.pop_all()

    def _stop(self) -> None:
        stack, self._stack = self._stack, None
        if stack:
            stack.close()

    def _configure(self, folder: Path) -> Path:
        config = folder / "zino.yaml"
        config.write_text(yaml.safe_dump({"state_dir": "state", **self._settings}))
        (folder / "conf.d").mkdir()
        own = {"socket": "daemon.sock", "models": {"default": self._model}}
        (folder / "conf.d/model.yaml").write_text(yaml.safe_dump(own))
        return config

    def _listens(self, process: "subprocess.Popen[bytes]") -> bool:
        deadline = time.monotonic() + _START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            with socket.socket(socket.AF_UNIX) as probe:
                if probe.connect_ex(self.socket) == 0:
                    return True
            time.sleep(0.02)
        return False


def _named(variables: Mapping[str, str], provider: str | None) -> dict[str, str | None]:
    """The server and the key come from one family of names, since they belong together."""
    own = {key: variables.get(f"LLM_{key.upper()}") for key in _KEYS}
    if own["base_url"] or own["api_key"] or (provider or own["provider"] or "openai") != "openai":
        return own
    return {key: own[key] or variables.get(f"OPENAI_{key.upper()}") for key in _KEYS}


def _checked(settings: Mapping[str, Any]) -> dict[str, Any]:
    checked = dict(settings)
    if "state_dir" in checked:  # The daemon would start a relative one at the folder that goes.
        checked["state_dir"] = os.path.abspath(os.path.expanduser(checked["state_dir"]))
    for alias, model in checked.get("models", {}).items():
        if model.get("api_key") and not names(model["api_key"]):
            advice = "write ${NAME}, and set NAME in the environment or the env_file"
            raise ValueError(f"models.{alias}.api_key would be written to disk; {advice}")
    return checked


def _read_env(path: Path) -> dict[str, str]:
    from dotenv.parser import parse_stream

    try:
        text = read_text(path)
    except ZinoError as error:
        raise classified(error) from None
    values = {}
    for binding in parse_stream(io.StringIO(text)):
        source, line = binding.original
        if binding.error or "\0" in source:  # The line isn't quoted, since it may hold a key.
            line += source[: -len(source.lstrip())].count("\n")
            raise Unavailable("config", f"{path}, line {line}: must be NAME=value")
        if binding.key and binding.value is not None:
            values[binding.key] = binding.value
    return values
