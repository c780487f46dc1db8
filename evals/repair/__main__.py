"""`make eval-repair`. With a model, the exit status is 0 if every fault was judged, whatever the
verdicts. With --scripted or --prove, they must all be good too."""

import argparse
import os
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from guests import GuestError
from zino_cli.local_model import LocalModelError
from zino_common.errors import ZinoError

from .. import EvalError, model
from . import held_out_rules, proof, results
from .attempt import attempt
from .fault import Fault
from .options import chosen_faults, is_hidden, parse, set_of
from .relay import ModelError
from .scripted import failed_units, symptoms
from .scripted.administrator import Administrator, serving
from .server import Servers, build_packages


def main(options: argparse.Namespace) -> bool:
    faults = chosen_faults(options)
    if options.list:
        for fault in faults:
            if not is_hidden(fault, options):
                print(f"{fault.name:24} {fault.kind:14} {fault.request}")
        return True
    if os.geteuid():
        raise EvalError("guests need root; run make eval-repair")
    return _prove(faults, options) if options.prove else _measure(faults, options)


def _prove(faults: list[Fault], options: argparse.Namespace) -> bool:
    proven = 0
    with _servers(options) as servers:
        for fault in faults:
            with _discreetly(fault, options):
                try:
                    wrong = list(proof.wrong_verdicts(servers, fault))
                except (EvalError, GuestError) as error:
                    wrong = [str(error)]
            proven += not wrong
            _report(fault, options, "WRONG" if wrong else "proven", wrong)
    print(f"\nThe judges of {proven} of {len(faults)} faults are proven.")
    return proven == len(faults)


def _measure(faults: list[Fault], options: argparse.Namespace) -> bool:
    folder = options.out or Path("eval-results", time.strftime("repair-%Y%m%d-%H%M%S"))
    waiting = [fault for fault in faults if not results.load(folder / set_of(fault), fault.name)]
    if len(waiting) < len(faults) and not options.resume:
        raise EvalError(f"{folder} has results already; add --resume, or choose another --out")
    if waiting:
        _attempt_each(waiting, options, folder)
    tuning, held_out = (
        [result for fault in faults if (result := results.load(folder / name, fault.name))]
        for name in ("tuning", "held-out")
    )
    table = results.table(tuning, held_out, reveal=options.reveal)
    (folder / "report.txt").write_text(f"{table}\n")
    print(f"\n{table}\n\nTranscripts are in {folder}.")
    return not options.scripted or all(result.flawless for result in tuning + held_out)


def _attempt_each(faults: list[Fault], options: argparse.Namespace, folder: Path) -> None:
    limits = {"seconds": options.seconds, "max_iterations": options.max_iterations}
    with _model(options) as found:
        settings = found | {"temperature": 0, "max_tokens": options.max_tokens}
        settings |= dict(options.setting)
        model.pin(folder, settings | limits, "repair")
        print(f"Measuring {settings['model']}, into {folder}.", flush=True)
        with _servers(options) as servers:
            for fault in faults:
                with _discreetly(fault, options):
                    result = attempt(servers, fault, settings, **limits)
                    results.save(folder / set_of(fault), result)
                _report(fault, options, result.cost, result.verdicts)


def _model(options: argparse.Namespace) -> AbstractContextManager[model.Settings]:
    if not options.scripted:
        return model.chosen(options.model, options.model_name)
    unit_rules = [*failed_units.RULES, *held_out_rules.UNIT_RULES]
    return serving(Administrator(unit_rules, [*symptoms.RULES, *held_out_rules.SYMPTOM_RULES]))


@contextmanager
def _servers(options: argparse.Namespace) -> Iterator[Servers]:
    with tempfile.TemporaryDirectory(prefix="zino-repair-") as scratch:
        packages = options.packages or build_packages(Path(scratch, "packages"))
        yield Servers(packages.absolute(), Path(scratch))


@contextmanager
def _discreetly(fault: Fault, options: argparse.Namespace) -> Iterator[None]:
    """An error may quote a fault's scripts or paths."""
    try:
        yield
    except ModelError as error:
        raise EvalError(
            f"{error}\nOnce that is put right, go on with --resume and --out."
        ) from None
    except Exception as error:
        if is_hidden(fault, options):
            raise EvalError("a held-out fault couldn't be judged; --reveal says why") from None
        if isinstance(error, EvalError | GuestError):
            raise EvalError(f"{fault.name}: {error}") from None
        raise


def _report(fault: Fault, options: argparse.Namespace, summary: str, details: list[str]) -> None:
    lines = [f"{fault.name:24} {summary}", *(f"    {each[:300]}" for each in details[:8])]
    print("(held out)" if is_hidden(fault, options) else "\n".join(lines), flush=True)


if __name__ == "__main__":
    # Leaving by an exception lets every `with` block clean up.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        sys.exit(0 if main(parse()) else 1)
    except (EvalError, GuestError, LocalModelError, ZinoError, OSError) as error:
        sys.exit(f"eval-repair: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
