"""Finds a model for a trial run: the first that the user already has, else a local one."""

import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import httpx

from zino_cli import local_model
from zino_cli.local_model import Report, catalog
from zino_common.config.presets import presets
from zino_common.config_file import loader

SYSTEM_CONFIG = Path("/etc/zino/zino.yaml")

OLLAMA_PORT = 11434


@dataclass(frozen=True)
class Choice:
    # Where the model came from, in words that follow its name.
    origin: str
    # The `models` section of a configuration.
    models: dict[str, dict[str, Any]]


@contextmanager
def first_model(report: Report) -> Iterator[Choice]:
    """Choose a model, and keep it served for the length of the block."""
    if choice := _configured() or _from_provider_key() or _from_installed_ollama(report):
        yield choice
        return
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "zino/model"
    model = local_model.install(folder, report)
    for line in local_model.advice(model, f"run `rm -r {shlex.quote(str(folder))}` and this again"):
        report.say(line)
    with local_model.serving(folder, model) as base_url:
        yield _single(
            "on this machine's CPU, where the first answer can take a minute or two",
            base_url=base_url,
            model=model.name,
            provider="ollama",
        )


def _single(origin: str, **settings: str | int) -> Choice:
    return Choice(origin, {"default": dict(settings)})


def _configured() -> Choice | None:
    usual = (Path.home() / ".config/zino/zino.yaml", SYSTEM_CONFIG)
    named = os.environ.get("ZINO_CONFIG")
    # A file that the user named must load; one in a usual place may be absent, or not theirs.
    for path in [Path(named)] if named else [path for path in usual if os.access(path, os.R_OK)]:
        models = loader.load(path).models
        if "default" in models:
            return Choice(
                f"as configured in {path}",
                {
                    alias: {key: value for key, value in asdict(model).items() if value is not None}
                    for alias, model in models.items()
                },
            )
    return None


def _from_provider_key() -> Choice | None:
    for provider, preset in presets().items():
        if (variable := preset.key_name) and preset.suggested_model and os.environ.get(variable):
            return _single(
                f"at {preset.base_url}, with the key in {variable}",
                provider=provider,
                model=preset.suggested_model,
                api_key=f"${{{variable}}}",
            )
    return None


def _from_installed_ollama(report: Report) -> Choice | None:
    host = os.environ.get("OLLAMA_HOST", "").strip()
    if not host and not shutil.which("ollama"):
        return None
    try:
        url = ollama_url(host)
        models = _chat_models(url)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, KeyError, TypeError) as error:
        report.say(f"Passing over the installed Ollama, which doesn't answer as one: {error}")
        return None
    if not models:
        report.say(f"Passing over the Ollama at {url}, which has no chat model.")
        return None
    # Of equals this takes the newest, which Ollama lists first.
    name = max(models, key=lambda name: _rank(models[name]))
    if known := catalog.limits_by_size(_parameters(models[name])):
        report.say(catalog.caution(name, known))
    return _single(f"from the Ollama at {url}", provider="ollama", base_url=f"{url}/v1", model=name)


def _rank(shown: dict[str, Any]) -> tuple[bool, int]:
    """Training to call tools counts for more than size."""
    return "tools" in shown["capabilities"], _parameters(shown)


def _parameters(shown: dict[str, Any]) -> int:
    """The model's size, or 0 if Ollama doesn't give it."""
    count = (shown.get("model_info") or {}).get("general.parameter_count")
    return count if isinstance(count, int) else 0


def ollama_url(host: str) -> str:
    """Read OLLAMA_HOST as Ollama does: scheme, host and port are each optional."""
    if "://" in host:
        return host.rstrip("/")
    url = httpx.URL(f"http://127.0.0.1{host}" if host[:1] in ("", ":") else f"http://{host}")
    return str(url.copy_with(port=url.port or OLLAMA_PORT)).rstrip("/")


def _chat_models(url: str) -> dict[str, dict[str, Any]]:
    """The details of each model that can chat, and does so on that machine and not in a cloud."""
    with httpx.Client(base_url=url, timeout=10, trust_env=False) as api:
        listed = api.get("/api/tags").json()["models"] or []
        names = [entry["name"] for entry in listed if not entry.get("remote_host")]
        details = {name: api.post("/api/show", json={"model": name}).json() for name in names}
    return {
        name: shown
        for name, shown in details.items()
        if "completion" in shown.get("capabilities", ())
    }
