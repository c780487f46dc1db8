"""Runs a private daemon until its program lets go, however that ends, then removes its folder."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

_STOP_SECONDS = 20


def main(config: Path) -> int:
    unwanted = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: unwanted.set())
    command = [sys.executable, "-P", "-m", "zino_daemon", "--standalone", "--config", str(config)]
    try:
        daemon = subprocess.Popen(command, stdin=subprocess.DEVNULL)

        def after_program() -> None:
            os.read(0, 1)
            unwanted.set()

        def stop() -> None:
            unwanted.wait()
            daemon.terminate()
            threading.Event().wait(_STOP_SECONDS)
            daemon.kill()

        for watch in (after_program, stop):
            threading.Thread(target=watch, daemon=True).start()
        return daemon.wait()
    finally:
        remove(config.parent)


def remove(folder: Path) -> None:
    """Whatever its modes and depth, unlike shutil.rmtree. It follows no link that it meets."""
    for command in (["chmod", "-R", "-f", "u+rwX"], ["rm", "-rf"]):
        subprocess.run([*command, "--", folder], env={"PATH": os.defpath})


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
