import argparse
import asyncio
import re
import sys

from zino_common import __version__
from zino_common.errors import ZinoError
from zino_common.service import logs
from zino_sdk.client.reconnect import daemon_socket

_DEFAULT = "(%(default)s)"
_ADDRESS = re.compile(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+)):([0-9]{1,5})")


def _address(text: str) -> tuple[str, int]:
    found = _ADDRESS.fullmatch(text)
    if not found or int(found[3]) > 65535:
        raise argparse.ArgumentTypeError(f"must be like 127.0.0.1:8470 or [::1]:8470, not {text!r}")
    return found[1] or found[2], int(found[3])


def _host(text: str) -> str:
    if not re.fullmatch(r"[\w.-]+", text):
        raise argparse.ArgumentTypeError(f"must be a name like zino.example.org, not {text!r}")
    return text.lower()


def _origin(text: str) -> str:
    if not re.fullmatch(r"[a-zA-Z][\w+.-]*://[\w.:\[\]-]+/?", text):
        raise argparse.ArgumentTypeError(f"must be like https://chat.example.org, not {text!r}")
    return text.lower().rstrip("/")


def _rate(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text):
        raise argparse.ArgumentTypeError(f"must be a whole number above 0, not {text!r}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="zino-rest",
        description="ZINO's web page, REST API and OpenAI-compatible API.",
        epilog="Log in with a token from `zino-cli token create NAME`.",
    )
    add = parser.add_argument
    add("--listen", type=_address, default="127.0.0.1:8470", metavar="HOST:PORT", help=_DEFAULT)
    add("--socket", default=daemon_socket(), metavar="PATH", help=f"the daemon's {_DEFAULT}")
    about = "a name by which this server is reached, such as a proxy's"
    add("--allow-host", type=_host, action="append", default=[], metavar="NAME", help=about)
    about = "another site whose pages may call with a token"
    add("--allow-origin", type=_origin, action="append", default=[], metavar="URL", help=about)
    about = f"requests a minute for each token {_DEFAULT}"
    add("--rate", type=_rate, default=600, metavar="N", help=about)
    add("--version", action="version", version=f"zino-rest {__version__}")
    return parser


def main() -> None:
    options = _parser().parse_args()
    try:
        from .server import serve
    except ModuleNotFoundError as error:
        if error.name != "aiohttp":
            raise
        sys.exit("zino-rest: aiohttp is missing; run: pip install 'zino-agent[rest]'")
    logs.start("zino-rest")
    try:
        asyncio.run(serve(options))
    except ZinoError as error:
        sys.exit(f"zino-rest: {error}")


if __name__ == "__main__":
    main()
