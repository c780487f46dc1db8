"""Runs a command inside a sandbox with no network, where one port leads to a Unix socket.

Usage: bridge.py PORT SOCKET COMMAND... It needs only the standard library.
"""

import socket
import subprocess
import sys
import threading
from contextlib import suppress


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


def _serve(listener: socket.socket, address: str) -> None:
    while True:
        inner, outer = listener.accept()[0], socket.socket(socket.AF_UNIX)
        outer.connect(address)
        for ends in ((inner, outer), (outer, inner)):
            threading.Thread(target=_copy, args=ends, daemon=True).start()


if __name__ == "__main__":
    port, address, *command = sys.argv[1:]
    listener = socket.create_server(("127.0.0.1", int(port)))
    threading.Thread(target=_serve, args=(listener, address), daemon=True).start()
    sys.exit(subprocess.call(command))
