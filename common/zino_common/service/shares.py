"""Which services there are, and what each is given of the configuration and the environment."""

import importlib
import os
from fnmatch import fnmatchcase
from pathlib import Path

from .. import clock, ops
from ..config import variables
from ..config.presets import presets
from ..config.settings import SERVICES, Memory, Model, ServiceName, Settings
from ..errors import ZinoError
from ..installed import is_installed

_EVERY_CHILD_GETS = ("PATH", "HOME", "LANG", "LC_*", "TZ", "TMPDIR", "PYTHON*", "LD_LIBRARY_PATH")
_NETWORK = ("*_PROXY", "*_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR")


def chosen(settings: Settings) -> list[ServiceName]:
    importlib.invalidate_caches()
    names = [name for name in SERVICES if name in (settings.services or SERVICES)]
    present = [name for name in names if name in settings.remote or is_installed(name)]
    if "rtr" not in present:
        raise ZinoError("config", "zino-rtr is not installed, and nothing works without it")
    return present


def share(settings: Settings, folders: list[str], name: str) -> ops.Configuration:
    directory = str(Path(settings.state_dir, name))
    # Only its name, by which zino-mem notices that the vectors must be made anew.
    embedding = {a: Model(m.model) for a, m in settings.models.items() if a == "embedding"}
    shares = {
        "rtr": ops.Configuration(models=settings.models),
        "mem": ops.Configuration(
            directory, folders, embedding, memory=settings.memory, booted=clock.booted()
        ),
        "ctx": ops.Configuration(folders=folders, memory=Memory(recall=settings.memory.recall)),
        "sys": ops.Configuration(folders=folders),
        "exc": ops.Configuration(
            directory,
            folders,
            limits=settings.limits,
            tools=settings.tools,
            booted=clock.booted(),
        ),
    }
    return shares.get(name, ops.Configuration())


def environment(settings: Settings, folders: list[str], name: str) -> dict[str, str]:
    """A child's own variables: the harmless ones, and the secrets that its share names."""

    def secrets(service: str) -> set[str]:
        usual = [preset.key_name for preset in presets().values() if service == "rtr"]
        return {*variables.names(repr(share(settings, folders, service))), *filter(None, usual)}

    patterns = _EVERY_CHILD_GETS + (_NETWORK if name == "rtr" else ())
    harmless = {key for key in os.environ if any(fnmatchcase(key, p) for p in patterns)}
    allowed = harmless.difference(*map(secrets, SERVICES)) | secrets(name)
    return {key: value for key, value in os.environ.items() if key in allowed}
