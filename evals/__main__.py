"""`make eval`. The exit status is 0 if every task was judged, whatever the verdicts."""

import argparse
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from zino_cli.local_model import LocalModelError
from zino_common.errors import ZinoError

from . import EvalError, daemon, model, report, results, training
from .nanobot import Nanobot
from .options import chosen_tasks, parse
from .run import Agent, line, run
from .task import Task
from .zino import Zino


def main(options: argparse.Namespace) -> None:
    tasks = chosen_tasks(options)
    if options.list:
        for task in tasks:
            if options.reveal or not task.held_out:
                print(f"{task.name:18} {task.kind:12} {' / '.join(task.messages)}")
        return
    folder = (options.out or Path("eval-results", time.strftime("%Y%m%d-%H%M%S"))).absolute()
    waiting = [task for task in tasks if not results.load(folder, task)]
    if options.rejudge:
        _rejudge(tasks, folder, reveal=options.reveal)
    elif len(waiting) < len(tasks) and not options.resume:
        raise EvalError(f"{folder} has results already; add --resume, or choose another --out")
    elif waiting:
        with _agent(options, folder) as agent:
            run(agent, waiting, folder, reveal=options.reveal)
    judged = [result for task in tasks if (result := results.load(folder, task))]
    if not judged:
        raise EvalError(f"{folder} has no result for those tasks")
    table = report.table(judged)
    (folder / "report.txt").write_text(f"{table}\n")
    print(f"\n{table}\n\nTranscripts are in {folder}.")
    if options.export:
        print(training.export(judged, options.export, held_out=options.reveal))


def _rejudge(tasks: list[Task], folder: Path, *, reveal: bool) -> None:
    for task in tasks:
        if result := results.load(folder, task):
            result.judge_claims(task)
            results.save(folder, task, result)
            if reveal or not task.held_out:
                print(line(result, reveal=reveal))


@contextmanager
def _agent(options: argparse.Namespace, folder: Path) -> Iterator[Agent]:
    with model.chosen(options.model, options.model_name) as found:
        settings = found | {"temperature": 0, "max_tokens": options.max_tokens}
        settings |= dict(options.setting)
        # Resolving the link would lead out of the venv.
        python = (options.zino or Path(sys.executable)).absolute()
        model.pin(folder, settings, "nanobot" if options.nanobot else str(python.parent))
        print(f"Measuring {settings['model']}, into {folder}.", flush=True)
        if options.nanobot:
            yield Nanobot(
                options.nanobot, settings, options.seconds or 1200, options.max_iterations
            )
            return
        configuration = {
            "models": {"default": settings},
            "memory": {"consolidate": False},
            "limits": {"max_iterations": options.max_iterations},
        }
        with (
            daemon.running(python, folder / "zino", configuration) as zino,
            tempfile.TemporaryDirectory(prefix="zino-eval-") as scratch,
        ):
            yield Zino(zino, Path(scratch), options.seconds or 300)


if __name__ == "__main__":
    # Leaving by an exception lets every `with` block clean up.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        main(parse())
    except (EvalError, LocalModelError, ZinoError, OSError) as error:
        sys.exit(f"eval: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
