import zino_common.service.without_tls  # noqa: F401

# isort: split
import argparse
import asyncio
import os
import sys
from pathlib import Path

from zino_common import __version__
from zino_common.config_file import loader
from zino_common.errors import ZinoError
from zino_common.service import logs

from .daemon import run

EX_CONFIG = 78


def main() -> None:
    parser = argparse.ArgumentParser(prog="zino-daemon", description="ZINO's central daemon.")
    parser.add_argument(
        "--config", type=Path, default=loader.DEFAULT_PATH, metavar="FILE", help="(%(default)s)"
    )
    parser.add_argument(
        "--standalone", action="store_true", help="run the services as children, without systemd"
    )
    parser.add_argument("--version", action="version", version=f"zino-daemon {__version__}")
    options = parser.parse_args()
    os.umask(0o077)
    logs.start("zino-daemon")
    try:
        asyncio.run(run(options.config.absolute(), options.standalone))
    except ZinoError as error:
        print(f"zino-daemon: {error}", file=sys.stderr)
        sys.exit(EX_CONFIG if error.code == "config" else 1)


if __name__ == "__main__":
    main()
