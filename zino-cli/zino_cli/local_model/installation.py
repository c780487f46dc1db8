"""The steps from an empty folder to a model that is ready to serve."""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

import httpx

from . import hub, importing, programs
from .catalog import RECIPES, LocalModel, Recipe
from .ollama import Layout
from .report import LocalModelError, RefusedError, Report, TooLargeError, size_text

# Memory to leave for ZINO's services and the system.
SPARE_MEMORY = 0.7e9
# In a container this is the container's limit. A host has no such file.
CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def installed(folder: Path) -> LocalModel | None:
    """The model that is ready in this folder, if there is one."""
    layout = Layout(folder)
    try:
        model = LocalModel(**json.loads(layout.receipt.read_text()))
    except (OSError, ValueError, TypeError):
        return None
    return model if layout.program.exists() and layout.store.exists() else None


def install(folder: Path, report: Report) -> LocalModel:
    """Set up the best model that can be had, in a folder that holds nothing else.

    An interrupted run is resumed by the next. After a finished one, this needs no network.
    """
    if model := installed(folder):
        return model
    layout = Layout(folder)
    try:
        with _locked(layout, report):
            return installed(folder) or _install_best(layout, report)
    except OSError as error:
        raise LocalModelError(f"Can't set up a model in {layout.folder}: {error}") from error


@contextmanager
def _locked(layout: Layout, report: Report) -> Iterator[None]:
    layout.folder.mkdir(parents=True, exist_ok=True)
    with layout.lock.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            report.say(f"Waiting for another setup in {layout.folder} to finish.")
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _install_best(layout: Layout, report: Report) -> LocalModel:
    # A bad connection doesn't lead to the next recipe: it must not settle for a lesser model.
    remedies = set()
    with hub.connect() as client:
        for recipe in RECIPES:
            try:
                return _install(recipe, layout, client, report)
            except RefusedError as refusal:
                report.say(f"{recipe.repository} can't be had: {refusal}.")
                remedies.add("set HF_ENDPOINT to a mirror")
            except TooLargeError as shortage:
                report.say(f"{recipe.repository} doesn't fit: {shortage}.")
                remedies.add("make room")
    raise LocalModelError(
        f"No local model can be set up. Configure another model, or {' or '.join(sorted(remedies))}"
        " and run this again."
    )


def _install(recipe: Recipe, layout: Layout, client: httpx.Client, report: Report) -> LocalModel:
    _require_memory(recipe.memory + SPARE_MEMORY)
    files = hub.look_up(client, recipe.repository, recipe.files)
    downloads = layout.downloads / recipe.model.name
    total = sum(file.size for file in files)
    missing = max(0, total - sum(hub.bytes_present(file, downloads) for file in files))
    sizes = [programs.OLLAMA_BYTES] + [programs.CONVERTER_BYTES] * bool(recipe.converter)
    more, room = map(sum, zip(*sizes, strict=True))
    # Whatever an unfinished import left behind is of no use, and may be large.
    layout.receipt.unlink(missing_ok=True)
    for leftover in (layout.store, layout.conversion):
        shutil.rmtree(leftover, ignore_errors=True)
    _require_space(layout.folder, missing + total * recipe.scratch + room)
    report.say(
        f"Setting up {recipe.repository} in {layout.folder}. To download: {size_text(missing)} "
        f"of weights, and up to {size_text(more)} of programs to run them."
    )

    programs.install_ollama(layout.prefix, report)
    if recipe.converter:
        programs.install_converter(layout, report)  # Better to fail before the long download.
    paths = _download_all(client, files, downloads, report)
    if recipe.converter:
        paths = [programs.convert(layout, recipe.converter, downloads, report)]
    importing.import_weights(layout, recipe, paths, report)
    os.sync()  # After a power cut, the receipt must not vouch for weights that were never written.
    layout.receipt.write_text(json.dumps(asdict(recipe.model)))
    for leftover in (layout.downloads, layout.conversion):
        shutil.rmtree(leftover, ignore_errors=True)
    return recipe.model


def memory_bytes() -> int:
    """All of it, not what is free now: the choice of a model outlasts today's other programs."""
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):  # Without a limit it reads "max".
        return min(total, int(CONTAINER_LIMIT.read_text()))
    return total


def _require_memory(needed: float) -> None:
    if (present := memory_bytes()) < needed:
        raise TooLargeError(
            f"it needs {size_text(needed)} of memory, and this machine has {size_text(present)}"
        )


def _require_space(folder: Path, needed: float) -> None:
    if (free := shutil.disk_usage(folder).free) < needed:
        raise TooLargeError(
            f"it needs {size_text(needed)} in {folder} for a while, "
            f"but only {size_text(free)} is free"
        )


def _download_all(
    client: httpx.Client, files: list[hub.RemoteFile], folder: Path, report: Report
) -> list[Path]:
    report.say("Downloading the weights.")
    total, finished = sum(file.size for file in files), 0

    def progress(present: int) -> None:
        report.progress(finished + present, total)

    paths = []
    for file in files:
        paths.append(hub.download(client, file, folder, progress))
        finished += file.size
    return paths
