"""A service whose daemon is on another host. Its certificate, files and data are on this one."""

import argparse
import asyncio
import logging
import socket
from dataclasses import dataclass, replace
from pathlib import Path

from .. import files, ops
from ..config.settings import Settings
from ..wire.transport import Accept
from . import activator, tls
from .certificates import Identity

log = logging.getLogger(__name__)


@dataclass
class Remote:
    name: str
    config_folder: Path = Path("/etc/zino")
    state_folder: Path = Path(Settings.state_dir)

    @property
    def identity(self) -> Identity:
        return Identity(self.name, self.config_folder)

    async def listen(self, listener: socket.socket, accept: Accept) -> asyncio.Server:
        return await tls.listen(listener, self.identity, accept)

    def localized(self, given: ops.Configuration) -> ops.Configuration:
        """The daemon's paths, and its notion of when the machine started, mean nothing here."""
        directory = str(self.state_folder / self.name)
        folders = [str(files.shipped()), str(self.config_folder)]
        return replace(given, directory=directory, folders=folders, booted=None)


def standalone(name: str) -> tuple[Remote, socket.socket]:
    """Listen as the command line says. Returns in a new process each time that one is needed."""
    parser = argparse.ArgumentParser(f"zino-{name}", description="Serve a daemon on another host.")
    parser.add_argument("--listen", required=True, metavar="HOST:PORT")
    for flag, default in (("config", Remote.config_folder), ("state", Remote.state_folder)):
        parser.add_argument(
            f"--{flag}-dir", type=Path, default=default, metavar="FOLDER", help="(%(default)s)"
        )
    options = parser.parse_args()
    remote = Remote(name, options.config_dir.absolute(), options.state_dir.absolute())
    remote.identity.check()
    listener = tls.bind(options.listen)
    log.info("listening on %s port %d", *listener.getsockname()[:2])
    activator.fork_when_called(listener)
    return remote, listener
