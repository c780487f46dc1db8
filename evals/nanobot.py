"""Gives a task to nanobot, whose tools are unconfined, inside bubblewrap."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import EvalError
from .confinement import BUBBLEWRAP, read_folder, system_mounts, write_folder
from .model import Settings
from .outcome import Outcome, Step
from .relay import Exchange, relaying
from .task import Task

# Its prompt names the workspace, so one path for all tasks keeps the server's cache.
_HOME = "/home/user"
_WORKSPACE = ".nanobot/workspace"
_PORT = "8000"


class Nanobot:
    def __init__(self, venv: Path, model: Settings, seconds: float, iterations: int) -> None:
        if not (venv / "bin/nanobot").exists():
            raise EvalError(f"there is no nanobot in {venv}; `make eval-nanobot` installs it")
        if "base_url" not in model or model.get("api_key"):
            raise EvalError("nanobot is measured only on a server with a URL and no key")
        self._venv, self._model, self._seconds = venv.absolute(), model, seconds
        defaults = {
            "provider": "custom",
            "model": model["model"],
            "temperature": model["temperature"],
            "maxTokens": model["max_tokens"],
            "maxToolIterations": iterations,
        }
        if "context_tokens" in model:
            defaults["contextWindowTokens"] = model["context_tokens"]
        provider = {"apiKey": "none", "apiBase": f"http://127.0.0.1:{_PORT}/v1"}
        self._config = {"providers": {"custom": provider}, "agents": {"defaults": defaults}}

    def attempt(self, task: Task) -> Outcome:
        attached = (f"[Attached: {_HOME}/{_WORKSPACE}/{name}]" for name in task.files)
        message = "\n\n".join([task.message, *attached])
        with tempfile.TemporaryDirectory(prefix="zino-eval-") as name:
            home, address = Path(name, "home"), Path(name, "model.sock")
            write_folder(home, {".nanobot/config.json": json.dumps(self._config)})
            write_folder(home / _WORKSPACE, task.files)
            began = time.monotonic()
            with relaying(address, self._model["base_url"]) as exchanges:
                stopped = self._run(home, address, message, exchanges)
            outcome = _outcome(message, exchanges, stopped)
            outcome.seconds = round(time.monotonic() - began, 1)
            # Read from the top, as the workspace itself may have become a link.
            files = {
                path.removeprefix(f"{_WORKSPACE}/"): text
                for path, text in read_folder(home).items()
                if path.startswith(f"{_WORKSPACE}/")
            }
        outcome.note_files(task.files, {k: v for k, v in files.items() if not _is_its_own(k)})
        return outcome

    def _run(self, home: Path, address: Path, message: str, seen: list[Exchange]) -> str | None:
        python = self._venv / "bin/python"
        shown = ("/etc", "/var/lib/dpkg", "/sys", self._venv, python.resolve().parents[1])
        command: list[str | Path] = [
            *BUBBLEWRAP,
            *("--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp"),
            *system_mounts(*map(str, shown)),
            *("--ro-bind", Path(__file__).with_name("bridge.py"), "/run/bridge.py"),
            *("--ro-bind", address, "/run/model.sock", "--bind", home, _HOME),
            *("--remount-ro", "/proc", "--remount-ro", "/", "--chdir", f"{_HOME}/{_WORKSPACE}"),
            *(python, "/run/bridge.py", _PORT, "/run/model.sock"),
            *(self._venv / "bin/nanobot", "agent", "--message", message),
        ]
        environment = {
            "PATH": "/usr/bin:/bin",
            "HOME": _HOME,
            "LANG": "C.UTF-8",
            "TIKTOKEN_CACHE_DIR": str(self._venv / "tiktoken"),
            # A CPU needs many minutes for its prompt, and it would give up after 90 seconds.
            "NANOBOT_OPENAI_COMPAT_TIMEOUT_S": str(self._seconds),
            "NANOBOT_STREAM_IDLE_TIMEOUT_S": str(self._seconds),
        }
        try:
            done = subprocess.run(
                command,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=self._seconds,
            )
        except subprocess.TimeoutExpired:
            return f"no end in {self._seconds:g} s"
        if not seen or seen[-1].unreachable:
            why = seen[-1].error if seen else (done.stdout + done.stderr).decode()[-1000:]
            raise EvalError(f"nanobot didn't reach the model: {why}")
        return f"nanobot ended with {done.returncode}" if done.returncode else None


def _is_its_own(path: str) -> bool:
    """It fills a new workspace with these, which are no work of the model's."""
    folders = ("memory/", "sessions/", "cron/", "skills/", "prompts/", ".")
    return path.startswith(folders) or path in ("AGENTS.md", "SOUL.md", "USER.md", "HEARTBEAT.md")


def _outcome(message: str, exchanges: list[Exchange], stopped: str | None) -> Outcome:
    outcome = Outcome([], [Step("message", message)], stopped, model_calls=len(exchanges))
    for usage in (exchange.usage for exchange in exchanges):
        outcome.prompt_tokens += usage.get("prompt_tokens", 0)
        outcome.cached_tokens += (usage.get("prompt_tokens_details") or {}).get("cached_tokens", 0)
    if exchanges:
        last = exchanges[-1]
        outcome.steps += _steps(last.request["messages"])
        outcome.answers = [last.text]
        outcome.stopped = stopped or last.error or ("no last answer" if last.calls_tool else None)
    return outcome


def _steps(messages: list[dict[str, Any]]) -> Iterator[Step]:
    tools = {}
    for message in messages:
        if message["role"] == "assistant" and message.get("content"):
            yield Step("text", str(message["content"]))
        for call in message.get("tool_calls") or []:
            tools[call["id"]] = call["function"]["name"]
            yield Step("call", call["function"]["arguments"], tools[call["id"]])
        if message["role"] == "tool":
            yield Step("result", str(message["content"]), tools.get(message["tool_call_id"], ""))
