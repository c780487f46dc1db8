"""Adds a chat service to zino-bridge, or removes one: its settings, its token and the unit."""

import importlib.util
import json
import os
import pwd
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zino_common.errors import ZinoError
from zino_common.files import layered, read_text

from .. import system
from ..errors import os_errors
from .archive.layout import Installation

ACCOUNT = "zino-bridge"
UNIT = "zino-bridge.service"
STATE = Path("/var/lib/zino-bridge")


def installed() -> list[str]:
    """The services that zino-bridge has a file for."""
    spec = importlib.util.find_spec("zino_bridge")
    folders = spec.submodule_search_locations or [] if spec else []
    return [path.stem for path in layered(folders, "services/[a-z]*.py")]


@dataclass
class ChatServices:
    installation: Installation

    @property
    def folder(self) -> Path:
        return self.installation.config.parent

    def require_program(self) -> None:
        if not installed():
            raise ZinoError("not_installed", "run `sudo apt install zino-bridge` first")

    def settings(self, name: str) -> dict[str, str]:
        """Those of the last `add`."""
        if not (path := self._settings(name)).exists():
            return {}
        try:
            return {k: v for k, v in json.loads(read_text(path)).items() if k != "version"}
        except (ValueError, AttributeError, RecursionError):
            raise ZinoError(
                "config", f"{path} must hold a JSON object; mend or delete it"
            ) from None

    def add(
        self, name: str, settings: dict[str, str], token: str | None, login: str | None
    ) -> tuple[str, str]:
        """Writes nothing unless the service accepts it all.

        Returns how a person finds the bot, and the token, which may have been made just now.
        """
        key = self._secret("SIGNING_KEY")
        seed = read_text(key).strip() if key.exists() else None
        # The unit can't see /root, /home or /tmp, so it gets a copy of a private authority.
        authority = read_text(Path(settings["ca_file"])) if "ca_file" in settings else None
        with tempfile.NamedTemporaryFile("w", suffix=".pem") as copy:
            if authority is not None and "PRIVATE KEY" in authority:
                raise ZinoError("usage", "--ca-file holds a private key; give only a certificate")
            print(authority or "", file=copy, flush=True)
            os.chmod(copy.name, 0o644)
            tried = settings | ({} if authority is None else {"ca_file": copy.name})
            given = {"name": name, "settings": tried, "token": token, "login": login, "key": seed}
            checked = self._check(given)
        with os_errors("system", f"cannot write in {self.folder}"):
            for private in (key.parent.parent, key.parent):
                private.mkdir(mode=0o700, exist_ok=True)
            for public in (self.folder / "bridge", self.folder / "host"):
                if not public.exists():
                    public.mkdir()
                    public.chmod(0o755)  # Whatever root's umask is.
        system.write(key, checked["private"], 0o600)
        system.write(self.folder / "host/bridge.pub", checked["public"] + "\n", 0o644)
        system.write(self._token(name), checked["token"], 0o600)
        if authority is not None:
            system.write(self._authority(name), authority, 0o644)
            settings = settings | {"ca_file": str(self._authority(name))}
        text = json.dumps({"version": 1, **settings}, indent=2) + "\n"
        system.write(self._settings(name), text, 0o644)
        self._restart()
        return checked["address"], checked["token"]

    def require(self, name: str) -> None:
        if not self._settings(name).exists():
            raise ZinoError("not_found", f"{name} is not set up: {self._settings(name)} is absent")

    def remove(self, name: str) -> None:
        with os_errors("system", f"cannot remove {name}"):
            self._settings(name).unlink()
            for path in (self._token(name), self._authority(name)):
                path.unlink(missing_ok=True)
            self._restart()  # With no service left, the unit's condition keeps it off.
            if self.installation.is_system:
                (STATE / f"{name}.json").unlink(missing_ok=True)

    def _settings(self, name: str) -> Path:
        return self.folder / "bridge" / f"{name}.json"

    def _authority(self, name: str) -> Path:
        return self._settings(name).with_suffix(".pem")

    def _secret(self, name: str) -> Path:
        return self.folder / "secrets/bridge" / name

    def _token(self, name: str) -> Path:
        return self._secret(f"{name.upper()}_TOKEN")

    def _restart(self) -> None:
        if self.installation.under_systemd:
            system.run("systemctl", "restart", UNIT)

    def _check(self, given: dict[str, Any]) -> dict[str, str]:
        lowered: dict[str, Any] = {}
        if self.installation.under_systemd:  # Root talks to no chat service.
            account = pwd.getpwnam(ACCOUNT)
            lowered = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            lowered["env"] = {k: v for k, v in os.environ.items() if k.lower().endswith("_proxy")}
        done = subprocess.run(
            [sys.executable, "-P", "-m", "zino_bridge", "check"],
            input=json.dumps(given).encode(),
            capture_output=True,
            cwd="/",
            start_new_session=True,
            **lowered,
        )
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise ZinoError("config", f"{said.removeprefix('zino-bridge: ')}; nothing was changed")
        return dict(json.loads(done.stdout))
