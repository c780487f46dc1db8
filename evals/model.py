"""Turns what the user named into the `models` section of a configuration."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import httpx

from zino_cli.local_model import ConsoleReport
from zino_common.config.settings import Model
from zino_common.config_file import loader

from . import EvalError

Settings = dict[str, Any]


@contextmanager
def chosen(model: str | None, name: str | None) -> Iterator[Settings]:
    """One model's settings. It stays served for the length of the block."""
    if not model:
        sys.path.append(str(Path(__file__).parents[1] / "scripts"))
        from model_choice import first_model

        with first_model(ConsoleReport()) as choice:
            yield _alone(choice.models["default"])
    elif "://" in model:
        url = model.rstrip("/") + ("" if httpx.URL(model).path.strip("/") else "/v1")
        yield {"base_url": url, "model": name or _first_listed(url)}
    else:
        yield _alone(asdict(_configured(model)))


def pin(folder: Path, settings: Settings, agent: str) -> None:
    """One folder holds one measurement, or its totals would mean nothing."""
    # A key is no business of the results, and a model that the eval serves changes its port.
    left_out = ("api_key", "headers", "proxy", "base_url")
    shown = {k: v for k, v in settings.items() if k not in left_out}
    measured, path = {"agent": agent, **shown}, folder / "run.json"
    if any(folder.glob("*/*.txt")) and path.exists() and json.loads(path.read_text()) != measured:
        raise EvalError(f"{path} names another agent, model or settings; choose another --out")
    folder.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(measured, indent=1))


def _alone(settings: Settings) -> Settings:
    """Without fallbacks, which would measure another model, or defaults, which an older release
    may not know."""
    defaults = asdict(Model(""))
    return {
        key: value
        for key, value in settings.items()
        if key != "fallback" and value != defaults.get(key)
    }


def _first_listed(url: str) -> str:
    try:
        return str(httpx.get(f"{url}/models", timeout=30).json()["data"][0]["id"])
    except (httpx.HTTPError, ValueError, LookupError, TypeError) as error:
        raise EvalError(
            f"{url}/models names no model ({error!r}). Start the server, or give --model-name."
        ) from None


def _configured(alias: str) -> Model:
    named = os.environ.get("ZINO_CONFIG")
    usual = [Path.home() / ".config/zino/zino.yaml", Path("/etc/zino/zino.yaml")]
    paths = [Path(named)] if named else usual
    for path in paths:
        if os.access(path, os.R_OK) and (found := loader.load(path).models.get(alias)):
            return found
    where = " or ".join(map(str, paths))
    raise EvalError(f"there is no model {alias!r} in {where}. Give an alias from there, or a URL.")
