"""A throwaway ZINO with a real model, for `make run`."""

import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

import yaml
from model_choice import first_model

from zino_cli.local_model import ConsoleReport, LocalModelError, Report
from zino_cli.local_model.processes import ending_with_parent, in_background, last_lines
from zino_common.errors import ZinoError

START_SECONDS = 60


class StartError(Exception):
    """The daemon didn't come up."""


def run_trial(job: Callable[[list[str]], int]) -> NoReturn:
    """Start ZINO, give `job` the command line of its zino-cli, and exit with the job's status."""
    # Leaving by an exception lets every `with` block clean up.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        with _private_zino(ConsoleReport()) as address:
            status = job(
                ending_with_parent([sys.executable, "-m", "zino_cli", "--socket", address])
            )
    except (LocalModelError, StartError, ZinoError, OSError) as error:
        sys.exit(f"zino: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(status)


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
