"""Kills every sandbox when exc ends, however and whenever it does.

`bwrap --die-with-parent` is not enough: killed as it starts, it leaves a child waiting for ever.
"""

import contextlib
import subprocess

_SCRIPT = 'while read -r line; do groups=$line; done; [ -z "$groups" ] || kill -KILL $groups'


class _Warden:
    """A shell that is told the process groups, and lives only while there are any."""

    def __init__(self) -> None:
        self._groups: set[int] = set()
        self._shell: subprocess.Popen[bytes] | None = None

    def add(self, group: int) -> None:
        self._groups.add(group)
        if self._shell and self._shell.poll() is not None:
            self._dismiss()
        self._shell = self._shell or subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT, "zino-warden"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={},
            cwd="/",
            start_new_session=True,
        )
        self._tell()

    def discard(self, group: int) -> None:
        if group in self._groups:
            self._groups.remove(group)
            self._tell() if self._groups else self._dismiss()

    def _tell(self) -> None:
        if self._shell and self._shell.stdin:
            with contextlib.suppress(BrokenPipeError):
                self._shell.stdin.write(b" ".join(b"-%d" % each for each in self._groups) + b"\n")

    def _dismiss(self) -> None:
        if shell := self._shell:
            self._shell = None
            with shell:
                shell.kill()


warden = _Warden()
