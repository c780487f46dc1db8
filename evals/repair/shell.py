"""Runs the benchmark's scripts in a guest."""

from pathlib import Path

from guests.guest import Guest

from .. import EvalError

_FUNCTIONS = Path(__file__).with_name("functions.sh").read_text()


def failure(guest: Guest, script: str) -> str | None:
    """Why the script failed, if it did."""
    # Not as an argument, which the host's list of processes would show.
    whole = f"{_FUNCTIONS}\nset -x\n{script}"
    done = guest.run("""exec timeout 120 sh -ec 'eval "$(cat)"'""", stdin=whole, check=False)
    if not done.returncode:
        return None
    noise = ("+ false", "+ return", "+ said=")
    lines = [line for line in done.stderr.splitlines() if line not in noise]
    return " | ".join(lines[-3:])[-400:] or f"exit status {done.returncode}"


def run(guest: Guest, script: str) -> None:
    if why := failure(guest, script):
        raise EvalError(f"a script of the benchmark failed: {why}")
