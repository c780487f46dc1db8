import argparse
import asyncio
import json
import os
import sys
from pathlib import Path

from zino_common import __version__
from zino_common.errors import ZinoError
from zino_sdk.client.reconnect import daemon_socket

from . import signing
from .service import Trouble
from .settings import Folders, log_in, new_token, open_service

_DEFAULT = "(%(default)s)"
_CHECK_SECONDS = 60


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="zino-bridge",
        description="Carries ZINO's messages, reports and approvals to and from chat services.",
        epilog="`sudo zino-cli bridge add telegram` sets it up.",
    )
    add = parser.add_argument
    # Private: `check` is for zino-cli, and `sign` for the bridge itself.
    add("action", nargs="?", choices=("check", "sign"), help=argparse.SUPPRESS)
    about = f"where zino.yaml is, with bridge/ and secrets/ {_DEFAULT}"
    add("--config-dir", type=Path, default="/etc/zino", metavar="DIR", help=about)
    add("--state-dir", type=Path, default="/var/lib/zino-bridge", metavar="DIR", help=_DEFAULT)
    add("--socket", default=daemon_socket(), metavar="PATH", help=f"the daemon's {_DEFAULT}")
    add("--version", action="version", version=f"zino-bridge {__version__}")
    return parser


async def _check() -> None:
    """Reads a service's `name`, `settings` and `token`, and any `key`. Answers in JSON too.

    With a `login`, what is given as the token is that user's password.
    """
    given = json.load(sys.stdin)
    token = given["token"] or new_token(given["name"])
    if given["login"]:
        token = await log_in(given["name"], given["settings"], given["login"], token or "")
    service = open_service(given["name"], given["settings"], token)
    try:
        address = await asyncio.wait_for(service.connect(), _CHECK_SECONDS)
    except TimeoutError:
        raise Trouble(f"{given['name']} did not answer in {_CHECK_SECONDS} seconds") from None
    finally:
        await service.close()
    print(json.dumps({"address": address, "token": token, **signing.key_pair(given["key"])}))


def _become_server(folders: Folders, socket: str) -> None:
    """In a fresh interpreter, which holds none of the above, and gives large blocks back."""
    command = [sys.executable, "-P", "-m", "zino_bridge.server", folders.config, folders.state]
    frugal = {"MALLOC_MMAP_THRESHOLD_": "32768", "MALLOC_TOP_PAD_": "0", "MALLOC_ARENA_MAX": "1"}
    frugal["PYTHONNODEBUGRANGES"] = "1"
    os.execve(sys.executable, [*map(str, command), socket], os.environ | frugal)


def main() -> None:
    options = _parser().parse_args()
    folders = Folders(options.config_dir.absolute(), options.state_dir.absolute())
    os.umask(0o077)
    try:
        if options.action == "sign":
            print(signing.signature(folders.secret(signing.KEY), sys.stdin.buffer.read()))
        elif options.action == "check":
            asyncio.run(_check())
        else:
            _become_server(folders, options.socket)
    except (ZinoError, Trouble) as error:
        sys.exit(f"zino-bridge: {error}")


if __name__ == "__main__":
    main()
