"""`make run`: start a throwaway ZINO with a real model, answer the message in $MSG, and stop."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml
from model_choice import first_model

from zino_cli.local_model import ConsoleReport, LocalModelError, Report
from zino_cli.local_model.processes import ending_with_parent, in_background, last_lines
from zino_common.errors import ZinoError

START_SECONDS = 60
# Easy for a small model to hand to a tool, and too hard for it to guess.
DEFAULT_MESSAGE = "What is 48271 times 69621?"


class StartError(Exception):
    """The daemon didn't come up."""


def main() -> None:
    message = os.environ.get("MSG") or DEFAULT_MESSAGE
    # Leaving by an exception lets every `with` block clean up.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        with _private_zino(ConsoleReport()) as address:
            print(f"> {message}", file=sys.stderr)
            cli = ending_with_parent([sys.executable, "-m", "zino_cli", "--socket", address])
            status = subprocess.call([*cli, "ask", "-n", "--", message])
    except (LocalModelError, StartError, ZinoError, OSError) as error:
        sys.exit(f"zino: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(status if status >= 0 else 128 - status)  # Death by a signal, as a shell reports it.


@contextmanager
def _private_zino(report: Report) -> Iterator[Path]:
    with first_model(report) as choice, tempfile.TemporaryDirectory(prefix="zino-") as name:
        report.say(f"Using {choice.models['default']['model']} {choice.origin}.")
        folder = Path(name)
        address, config, log = folder / "daemon.sock", folder / "zino.yaml", folder / "daemon.log"
        settings = {"socket": str(address), "state_dir": str(folder / "state")}
        config.write_text(yaml.safe_dump({**settings, "models": choice.models}))
        command = [sys.executable, "-m", "zino_daemon", "--standalone", "--config", str(config)]
        with in_background(command, log) as daemon:
            _wait_until_up(daemon, address, log)
            yield address


def _wait_until_up(daemon: subprocess.Popen[bytes], address: Path, log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while daemon.poll() is None and time.monotonic() < deadline:
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(str(address)) == 0:
                return
        time.sleep(0.05)
    raise StartError(f"zino-daemon didn't start:\n{last_lines(log)}")


if __name__ == "__main__":
    main()
