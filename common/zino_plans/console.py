"""The line to zino-cli: an order comes in, events go out, and the end of the input means stop.

Nothing here waits for zino-cli, which may be stuck at a terminal that the plan has cut off.
"""

import contextlib
import json
import os
import select
import signal
from typing import Any

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


class Console:
    def __init__(self, *, silent: bool = False) -> None:
        self._silent = silent
        self.interrupted = False
        """Whether the user has pressed Ctrl-C, which is meant for zino-cli too."""
        self._signalled = False
        self._unsent = bytearray()
        for number in _SIGNALS:
            signal.signal(number, self._note)
        signal.signal(signal.SIGTSTP, lambda *_: None)

    def order(self) -> Any:
        line = bytearray()
        while not line.endswith(b"\n"):
            if not (piece := os.read(0, 1 << 20)):
                raise SystemExit(1)
            line += piece
        os.set_blocking(1, False)
        return json.loads(line)

    def must_stop(self) -> bool:
        return self.is_abandoned() or self.interrupted

    def is_abandoned(self) -> bool:
        """Then the terminal may be gone, too."""
        self.flush()
        return self._signalled or bool(select.select([0], [], [], 0)[0])

    def send(self, **event: object) -> None:
        if not self._silent:  # On a line of its own, whatever sudo may have printed before it.
            self._unsent += f"\n{json.dumps(event)}\n".encode()
            self.flush()

    def finish(self, **report: object) -> None:
        self.send(**report, interrupted=self.interrupted, end=True)
        while self._unsent:
            select.select([], [1], [])
            self.flush()

    def flush(self) -> None:
        try:
            with contextlib.suppress(BlockingIOError):
                while self._unsent:
                    del self._unsent[: os.write(1, self._unsent[:65536])]
        except OSError:
            self._unsent.clear()

    def _note(self, number: int, _: object) -> None:
        self._signalled |= number != signal.SIGINT
        self.interrupted |= number == signal.SIGINT


class Unattended(Console):
    """For zino-host: only a signal stops the plan, and its output is kept."""

    def __init__(self) -> None:
        super().__init__()
        self.output: list[str] = []
        self.record: object = None

    def is_abandoned(self) -> bool:
        return self._signalled

    def send(self, **event: object) -> None:
        self.record = event.get("record", self.record)
        self.output.append(str(event.get("output", "")))
