"""Where zino-host is, and whether root has listed anything for it."""

import os
from importlib.util import find_spec

from .requests import FOLDER, SOCKET


def socket_path() -> str:
    return os.environ.get("ZINO_HOST_SOCKET") or SOCKET


def folder() -> str:
    return os.environ.get("ZINO_HOST_FOLDER") or FOLDER


def is_installed() -> bool:
    # A removed package can leave its folder behind, which has no origin.
    spec = find_spec("zino_host")
    return spec is not None and spec.origin is not None


def is_in_use() -> bool:
    """If not, nobody connects to it."""
    try:
        listed = any(name.endswith(".yaml") for name in os.listdir(folder()))
    except PermissionError:
        listed = True
    except OSError:
        listed = False
    return listed and is_installed()
