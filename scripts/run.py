"""`make run`: start ZINO with a real model, answer the message in $MSG, and stop."""

import os
import subprocess
import sys

from trial import run_trial

# Easy for a small model to hand to a tool, and too hard for it to guess.
DEFAULT_MESSAGE = "What is 48271 times 69621?"


def ask(cli: list[str]) -> int:
    message = os.environ.get("MSG") or DEFAULT_MESSAGE
    print(f"> {message}", file=sys.stderr)
    status = subprocess.call([*cli, "ask", "-n", "--", message])
    return status if status >= 0 else 128 - status  # Death by a signal, as a shell reports it.


if __name__ == "__main__":
    run_trial(ask)
