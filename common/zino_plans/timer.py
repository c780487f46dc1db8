"""The timer of a plan that could lock its user out, which reverts it unless it is confirmed.

It is an enabled service that waits, and no systemd timer: a reboot would drop one in /run, and a
daemon-reload starts a countdown anew. It is armed before the first step, so it also finds a plan
that a crash has left half done.
"""

import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import zino_common

from . import programs, units
from .record import Store

_UNITS = Path("/etc/systemd/system")
_UNIT = """\
[Unit]
Description=ZINO reverts a plan unless it is confirmed
Documentation=man:zino-cli(1)
RequiresMountsFor={folder}

[Service]
ExecStart={command}
# An undo command may start something that should go on running.
KillMode=process

[Install]
WantedBy=multi-user.target
"""


def survives_a_reboot(*, as_root: bool) -> bool:
    return as_root and units.is_booted()


def arm(store: Store) -> None:
    """It runs a copy of this program, which no user can alter and no upgrade can take away."""
    program, own = store.saved / "program", Path(__file__).parent
    for package in (own, Path(zino_common.__file__).parent):
        (program / package.name).mkdir(parents=True)
        for module in package.glob("*.py"):
            shutil.copyfile(module, program / package.name / module.name)
    words = [os.path.realpath(sys.executable), "-IBS", str(program / own.name), str(store.folder)]
    if not survives_a_reboot(as_root=os.geteuid() == 0):
        nothing = subprocess.DEVNULL
        subprocess.Popen(
            words, stdin=nothing, stdout=nothing, stderr=nothing, cwd="/", start_new_session=True
        )
        return
    command = " ".join(map(_quoted, words)).replace("$", "$$")
    (_UNITS / _name(store)).write_text(
        _UNIT.format(folder=_quoted(str(store.folder)), command=command)
    )
    (_UNITS / _name(store)).chmod(0o644)
    programs.run("systemctl", "enable", "--now", _name(store))
    programs.run("sync", "--file-system", str(_UNITS), str(program))


def disarm(store: Store) -> None:
    """The process itself ends when it next reads the record."""
    unit = _UNITS / _name(store)
    if os.geteuid() == 0 and unit.exists():
        (_UNITS / "multi-user.target.wants" / unit.name).unlink(missing_ok=True)
        with contextlib.suppress(FileNotFoundError):
            unit.unlink()
        programs.run("systemctl", "daemon-reload", check=False)


def _name(store: Store) -> str:
    return f"zino-plan-{store.folder.name}.service"


def _quoted(word: str) -> str:
    escaped = word.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped.replace("%", "%%")}"'
