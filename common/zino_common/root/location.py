"""Where zino-host is, and whether root has listed anything for it."""

import os
from pathlib import Path

from ..errors import ZinoError
from ..installed import is_installed
from .requests import FOLDER, SOCKET


def socket_path() -> str:
    return os.environ.get("ZINO_HOST_SOCKET") or SOCKET


def folder() -> str:
    return os.environ.get("ZINO_HOST_FOLDER") or FOLDER


def bridge_key() -> str:
    return os.path.join(folder(), "bridge.pub")


def examples() -> Path:
    """The checkout's, else the package's."""
    own = Path(__file__).parents[3] / "zino-host" / "examples"
    return own if own.is_dir() else Path("/usr/share/zino/host-examples")


def require_installed() -> None:
    if not is_installed("host"):
        advice = "run: sudo apt install zino-host"
        raise ZinoError("not_installed", f"this needs zino-host, which is not installed; {advice}")


def is_in_use() -> bool:
    """If not, nobody connects to it."""
    try:
        listed = any(name.endswith(".yaml") for name in os.listdir(folder()))
    except PermissionError:
        listed = True
    except OSError:
        listed = False
    return listed and is_installed("host")
