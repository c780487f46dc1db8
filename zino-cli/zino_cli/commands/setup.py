"""From a fresh install to a first answer, and the models that ZINO runs itself."""

import argparse
import grp
import os
import pwd
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from zino_common import api
from zino_common.config import yamlfile
from zino_common.config.presets import presets
from zino_common.config_file import loader
from zino_common.errors import ZinoError
from zino_sdk.client.blocking import call

from .. import local_model, system
from ..admin import journal_access, model_unit, secrets
from ..errors import os_errors
from ..local_model import hub
from ..local_model.ollama import Layout
from ..local_model.report import LocalModelError
from ..terminal.output import sanitize, show
from .parser import Parser

MODEL_FILE = loader.DEFAULT_PATH.parent / "conf.d/50-model.yaml"
_HEADER = "# Written by `zino-cli setup`, which replaces it when run again.\n"
_LOCAL, _OTHER = "local", "other"
_TEST_SECONDS = 900
_EMBEDDER, _RERANKER = "Xenova/all-MiniLM-L6-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"
# Each one's folder and files. The weights come last, as zino-mem takes them for a sign that the
# folder is complete.
_SEARCH_MODELS = {
    _EMBEDDER: ("", ["tokenizer.json", "onnx/model.onnx"]),
    _RERANKER: ("reranker", ["tokenizer.json", "config.json", "model.safetensors"]),
}


def setup_command(parser: Parser) -> None:
    add = parser.add
    add("--provider", choices=(_LOCAL, *presets(), _OTHER), help="given, no question is asked")
    add("--base-url", metavar="URL", help="of an OpenAI-compatible API, or in the preset's place")
    add("--model", metavar="NAME")
    add("--key-stdin", action="store_true", help="read the API key from standard input")
    add("--user", metavar="NAME", help="whom to add to the group zino (default: who ran sudo)")
    add("--no-test", action="store_true", help="don't send a test message")
    options = parser.parse()
    system.require_root("setup")
    if not system.has_systemd() or not MODEL_FILE.parent.is_dir():
        advice = "install the Debian packages, or run zino-daemon --standalone"
        raise ZinoError("system", f"setup needs ZINO installed as a system service; {advice}")
    user = _account(options.user or os.environ.get("SUDO_USER"))
    _refuse_to_mix()
    asks = not (options.provider or options.base_url)
    if asks and not sys.stdin.isatty():
        raise ZinoError("usage", "without a terminal to ask at, give --provider (see --help)")
    provider = _ask_provider() if asks else options.provider or _OTHER

    model = _local() if provider == _LOCAL else _remote(provider, options, asks)
    _apply(model, options.socket)
    if provider != _LOCAL:
        model_unit.stop()
    joined = user is not None and _join_group(user)
    if warning := user and journal_access.warning(user):
        _say(f"{warning.detail}. To mend it: {warning.fix}.")
    answer = None if options.no_test else _test(options.socket)
    result = {"model": model["model"], "added_to_group": joined, "answer": answer}
    said = 'ZINO is set up. Try: zino-cli "How much memory does this machine have?"'
    show(options.json, result, said)


def embedder_command(parser: Parser) -> None:
    """Fetches the local embedder and reranker, since zino-mem has no network."""
    default = loader.DEFAULT_PATH.with_name("embedder")
    told = f"embedder/ beside the configuration file (default: {default})"
    parser.add("folder", nargs="?", type=Path, default=default, help=told)
    options = parser.parse()
    os.umask(0o022)  # zino-mem has an account of its own.
    problem, advice = f"cannot write to {options.folder}", "use sudo, or name another folder"
    with os_errors("system", problem, advice):
        for repository, (folder, paths) in _SEARCH_MODELS.items():
            _fetch(repository, paths, options.folder / folder)
    said = f"The models are in {options.folder}. To use them, set memory.embedder to `local`."
    result = {"model": _EMBEDDER, "reranker": _RERANKER, "folder": str(options.folder)}
    show(options.json, result, said)


def _fetch(repository: str, paths: list[str], folder: Path) -> None:
    try:
        with hub.connect() as client:
            for path in paths:
                within, _, name = path.rpartition("/")
                (file,) = hub.look_up(client, repository, [path], within)
                hub.download(client, replace(file, name=name), folder, lambda _: None)
    except LocalModelError as error:
        raise ZinoError("system", f"cannot fetch {repository}: {error}") from None


def _say(text: str) -> None:
    print(sanitize(text), file=sys.stderr, flush=True)


def _ask(question: str, default: str | None = None) -> str:
    while True:
        print(f"{question} [{default}]: " if default else f"{question}: ", end="", file=sys.stderr)
        sys.stderr.flush()
        if not (line := sys.stdin.readline()):
            raise KeyboardInterrupt
        if reply := line.strip() or default:
            return reply


def _ask_provider() -> str:
    choices = {
        _LOCAL: "download a small model (2 to 6 GB) and run it on this machine's CPU",
        **{name: preset.base_url or "your own resource" for name, preset in presets().items()},
        _OTHER: "any other OpenAI-compatible API",
    }
    for number, (name, described) in enumerate(choices.items(), 1):
        _say(f"{number:3}  {name:11} {described}")
    by_reply = {str(n): name for n, name in enumerate(choices, 1)} | {c: c for c in choices}
    while (reply := _ask("Where is your model").lower()) not in by_reply:
        _say(f"Give a name, or a number from 1 to {len(choices)}.")
    return by_reply[reply]


def _local() -> dict[str, Any]:
    """The settings for the model that ZINO serves itself. Installs it, and says what it can do."""
    model = model_unit.install()
    # The folder itself stays, as its account couldn't make it again.
    receipt = Layout(model_unit.FOLDER).receipt
    steps = f"run `sudo systemctl stop {model_unit.UNIT}`, `sudo rm {receipt}` and setup again"
    for line in local_model.advice(model, steps):
        _say(line)
    url = f"http://127.0.0.1:{model_unit.PORT}/v1"
    return {"provider": "ollama", "base_url": url, "model": model.name}


def _remote(provider: str, options: argparse.Namespace, asks: bool) -> dict[str, Any]:
    """The settings for a model that something else serves. Stores its key."""
    preset = presets().get(provider)
    hosted = bool(preset and preset.key_name)
    url = options.base_url or (preset.base_url if preset else None)
    name = options.model or (preset.suggested_model if preset else None)
    if asks:
        url = url if hosted and url else _ask("Base URL", url)
        name = _ask("Model", name)
    if not url or not name:
        raise ZinoError("usage", f"{provider} needs {'--model' if url else '--base-url'}")
    model = {"provider": provider if preset else "openai", "model": name}
    if not preset or url != preset.base_url:
        model["base_url"] = url

    key_name = (preset and preset.key_name) or "LLM_API_KEY"
    # A stored key is used again only for the provider that it was given for.
    stored = hosted and not options.base_url and secrets.path_of("rtr", key_name).exists()
    hint = "Enter keeps the stored one" if stored else "not shown" if hosted else "Enter for none"
    key = secrets.read_value(f"API key ({hint}): ") if asks or options.key_stdin else ""
    if not key and not stored and (options.key_stdin or (hosted and not options.base_url)):
        raise ZinoError("usage", f"{provider} needs a key: type it, or pipe it in with --key-stdin")
    if key:
        secrets.store("rtr", key_name, key)
    return model | {"api_key": f"${{{key_name}}}"} if key or stored else model


def _refuse_to_mix() -> None:
    """Files are merged key by key, so another file's key could go to this one's server."""
    for path in loader.paths(loader.DEFAULT_PATH):
        origin = path != MODEL_FILE and yamlfile.read(path).origins.get(("models", "default"))
        if origin:
            raise ZinoError("config", f"{origin} sets models.default; edit it, or remove it first")


def _apply(model: dict[str, Any], socket: str) -> None:
    """Put the model into effect, or else leave the configuration as it was."""
    before = MODEL_FILE.read_text() if MODEL_FILE.exists() else None
    text = yaml.safe_dump({"models": {"default": model}}, sort_keys=False)
    system.write(MODEL_FILE, _HEADER + text, 0o644)
    try:
        loader.load(loader.DEFAULT_PATH)
        system.run("systemctl", "start", "zino.target", "zino-daemon.service")
        call(socket, "config.reload")
    except ZinoError:
        if before is None:
            MODEL_FILE.unlink()
        else:
            system.write(MODEL_FILE, before, 0o644)
        raise
    _say(f"Wrote {MODEL_FILE}.")


def _account(name: str | None) -> pwd.struct_passwd | None:
    try:
        return pwd.getpwnam(name) if name and name != "root" else None
    except KeyError:
        raise ZinoError("usage", f"there is no user named {name!r}") from None


def _join_group(user: pwd.struct_passwd) -> bool:
    if grp.getgrnam(system.GROUP).gr_gid in os.getgrouplist(user.pw_name, user.pw_gid):
        return False
    # A sysusers line works where gpasswd is missing, as on a minimal Debian 13.
    system.run("systemd-sysusers", "--inline", f"m {user.pw_name} {system.GROUP}")
    _say(f"Added {user.pw_name} to the group zino. Log in again, or run `newgrp zino`, to use it.")
    return True


def _test(socket: str) -> str:
    _say("Asking the model to say hello; on a CPU this can take a minute or two.")
    channel = f"setup-{os.uname().nodename}"  # Hosts may come to share a store.
    try:
        asked = {"message": "Say hello.", "channel_id": channel}
        answer: api.Answer = call(socket, "turn.run", _TEST_SECONDS, **asked)
    except ZinoError as error:
        advice = f"run setup again, or edit {MODEL_FILE} and run `zino-cli doctor`"
        raise ZinoError(error.code, f"the test failed: {error}\nTo mend it, {advice}") from None
    _say(f"It says: {answer.full_text}")
    return answer.full_text
