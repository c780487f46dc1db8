"""Finds each chat service's settings and token, and opens it."""

import importlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from zino_common import files
from zino_common.config import variables
from zino_common.errors import ZinoError, advise, brief
from zino_common.typed import Invalid, Source, decode

from . import services
from .service import Service, Trouble

VERSION = 1


@dataclass
class Folders:
    config: Path
    state: Path

    def configured(self) -> list[str]:
        return [path.stem for path in files.layered([self.config], "bridge/*.json")]

    def secret(self, name: str) -> str | None:
        """Under systemd a credential, and else the file that would have been loaded as one."""
        path = self.config / "secrets/bridge" / name
        if "CREDENTIALS_DIRECTORY" not in os.environ and os.path.exists(path):
            return files.read_text(path).strip() or None
        return variables.secret(f"${{{name}:-}}", name) or None

    def open(self, name: str) -> Service:
        path = self.config / "bridge" / f"{name}.json"
        try:
            given = json.loads(files.read_text(path))
        except (ValueError, RecursionError) as error:
            raise ZinoError("config", f"{path} is not JSON: {error}") from None
        if not isinstance(given, dict) or given.pop("version", VERSION) != VERSION:
            raise ZinoError("config", f'{path} must hold one object, with "version": {VERSION}')
        try:
            return open_service(name, given, self.secret(f"{name.upper()}_TOKEN"))
        except ZinoError as error:
            raise ZinoError("config", f"{path}: {error}") from None


def new_token(name: str) -> str | None:
    """For a service that needs none but a secret of one's own choosing."""
    make = getattr(_module(name), "new_token", None)
    return make() if make else None


async def log_in(name: str, given: dict[str, Any], user: str, password: str) -> str:
    """Returns a token, from a service that gives one for a password."""
    module = _module(name)
    if not hasattr(module, "log_in"):
        raise ZinoError("config", f"{name} takes no --login")
    return str(await module.log_in(_settings(module, given), user, password))


def _settings(module: ModuleType, given: dict[str, Any]) -> object:
    try:
        return decode(module.Settings, given, Source.FILE)
    except Invalid as error:
        raise ZinoError("config", str(error)) from None


def _module(name: str) -> ModuleType:
    known = [path.stem for path in files.layered(services.__path__, "[a-z]*.py")]
    if name not in known:
        raise ZinoError("config", f"{brief(name)} is no chat service; {advise(name, known)}")
    return importlib.import_module(f"{services.__name__}.{name}")


def open_service(name: str, given: dict[str, Any], token: str | None) -> Service:
    module = _module(name)
    try:
        opened: Service = module.open(_settings(module, given), token)
    except Trouble as error:
        raise ZinoError("config", str(error)) from None
    return opened
