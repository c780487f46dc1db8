"""Gives each task to an agent, judges it and saves the result."""

import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from . import EvalError, results
from .outcome import Outcome
from .task import Task


class Agent(Protocol):
    def attempt(self, task: Task) -> Outcome: ...


def run(agent: Agent, tasks: list[Task], folder: Path, *, reveal: bool) -> None:
    for number, task in enumerate(tasks, 1):
        with _listening(task.ports) as port:
            outcome = agent.attempt(task)
        outcome.port = port
        result = results.judge(task, outcome)
        results.save(folder, task, result)
        print(f"{number:2}/{len(tasks)} {line(result, reveal=reveal)}", flush=True)


def line(result: results.Result, *, reveal: bool) -> str:
    if result.held_out and not reveal:
        return "(held out)"
    cost = f"{result.outcome.seconds:4.0f} s {result.outcome.model_calls:2} calls"
    return f"{result.name:18} {cost}  {' '.join(result.verdict.split())[:240]}"


@contextmanager
def _listening(ports: range | None) -> Iterator[int | None]:
    if ports is None:
        yield None
        return
    with socket.socket() as listener:
        # Not at either end, which the message names.
        for port in random.sample(ports[1:-1], len(ports) - 2):
            with suppress(OSError):
                listener.bind(("127.0.0.1", port))
                break
        else:
            raise EvalError(f"no port is free from {ports[0]} to {ports[-1]}")
        listener.listen()
        yield port
