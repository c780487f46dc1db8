import json
import shutil
from types import SimpleNamespace

import pytest

from zino_cli.local_model import (
    LocalModelError,
    advice,
    importing,
    install,
    installation,
    installed,
    programs,
)
from zino_cli.local_model.catalog import RECIPES

BEST, FALLBACK, CONVERTED, WEAKEST = RECIPES


@pytest.fixture(autouse=True)
def without_ollama(monkeypatch, fake_hub):
    """Offer every model, and stand in for the steps that need downloaded programs."""

    def install_ollama(prefix, _):
        (prefix / "bin").mkdir(parents=True, exist_ok=True)
        (prefix / "bin/ollama").touch()

    monkeypatch.setattr(installation, "memory_bytes", lambda: 16e9)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=50e9))
    monkeypatch.setattr(programs, "make_venv", lambda folder, *_: folder.mkdir())
    monkeypatch.setattr(programs, "convert", lambda layout, *_: layout.conversion / "made.gguf")
    monkeypatch.setattr(programs, "install_ollama", install_ollama)
    monkeypatch.setattr(importing, "import_weights", lambda layout, *_: layout.store.mkdir())
    for recipe in RECIPES:
        fake_hub.repositories[recipe.repository] = dict.fromkeys(recipe.files, b"w" * 1000)


def test_the_size_comes_first_and_the_download_goes_last(tmp_path, report, fake_hub):
    fake_hub.repositories[BEST.repository] = dict.fromkeys(BEST.files, b"w" * 3_000_000)
    assert install(tmp_path, report) == BEST.model
    assert "3 MB of weights" in report[0]
    assert not (tmp_path / "downloads").exists()


def test_a_second_run_needs_no_hub(tmp_path, report, fake_hub):
    install(tmp_path, report)
    fake_hub.repositories.clear()
    assert install(tmp_path, report) == BEST.model


@pytest.mark.parametrize(
    "refuse",
    [
        pytest.param(lambda hub: hub.repositories.pop(BEST.repository), id="listing"),
        pytest.param(lambda hub: hub.repositories[BEST.repository].clear(), id="file gone"),
        pytest.param(lambda hub: hub.download_status.update({BEST.repository: 401}), id="gated"),
    ],
)
def test_a_refusal_falls_back_and_says_so(tmp_path, report, fake_hub, refuse):
    refuse(fake_hub)
    assert install(tmp_path, report) == FALLBACK.model
    assert f"{BEST.repository} can't be had" in "".join(report)
    assert f"Setting up {FALLBACK.repository}" in "".join(report)


def test_an_outage_does_not_settle_for_the_lesser_model(tmp_path, report, fake_hub):
    fake_hub.download_status[BEST.repository] = 503
    with pytest.raises(LocalModelError, match="503"):
        install(tmp_path, report)
    assert installed(tmp_path) is None


def test_when_all_are_refused_the_error_says_what_to_do(tmp_path, report, fake_hub):
    fake_hub.repositories.clear()
    with pytest.raises(LocalModelError, match="HF_ENDPOINT"):
        install(tmp_path, report)


def test_a_full_disk_stops_it_before_any_download(tmp_path, report, fake_hub, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5_000_000))
    with pytest.raises(LocalModelError, match="make room"):
        install(tmp_path, report)
    assert "only 5 MB is free" in report[0]
    assert fake_hub.ranges == []


def test_an_interrupted_import_is_redone_from_the_same_download(tmp_path, report, fake_hub):
    def interrupted(layout, *_):
        layout.store.mkdir()
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(importing, "import_weights", interrupted)
        install(tmp_path, report)
    assert installed(tmp_path) is None
    assert install(tmp_path, report) == BEST.model
    assert len(fake_hub.ranges) == len(BEST.files)


def test_without_a_ready_gguf_the_makers_weights_are_converted(
    tmp_path, report, fake_hub, monkeypatch
):
    imported = []
    monkeypatch.setattr(
        importing, "import_weights", lambda _, __, files, ___: imported.extend(files)
    )
    del fake_hub.repositories[BEST.repository], fake_hub.repositories[FALLBACK.repository]
    (tmp_path / "conversion/left by an interrupted run").mkdir(parents=True)
    assert install(tmp_path, report).name == "smollm3-3b"
    assert [file.name for file in imported] == ["made.gguf"]
    assert not (tmp_path / "conversion").exists()


def test_smollm2_is_the_last_resort(tmp_path, report, fake_hub):
    for recipe in (BEST, FALLBACK, CONVERTED):
        del fake_hub.repositories[recipe.repository]
    assert install(tmp_path, report).name == "smollm2-1.7b-instruct"


def test_a_machine_with_4_gb_gets_the_model_that_fits(tmp_path, report, monkeypatch):
    monkeypatch.setattr(installation, "memory_bytes", lambda: 4e9)
    assert install(tmp_path, report) == FALLBACK.model
    assert "of memory, and this machine has 4.0 GB" in report[0]


def test_a_machine_too_small_for_any_downloads_nothing(tmp_path, report, fake_hub, monkeypatch):
    monkeypatch.setattr(installation, "memory_bytes", lambda: 2e9)
    with pytest.raises(LocalModelError, match="Configure another model"):
        install(tmp_path, report)
    assert fake_hub.ranges == []


def test_a_short_disk_gets_the_model_that_fits(tmp_path, report, fake_hub, monkeypatch):
    fake_hub.repositories[BEST.repository] = dict.fromkeys(BEST.files, b"w" * 3_000_000)
    free = programs.OLLAMA_BYTES[1] + 1_000_000
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    assert install(tmp_path, report) == FALLBACK.model


def test_the_first_releases_install_is_kept_until_its_receipt_goes(tmp_path, report):
    programs.install_ollama(tmp_path / "ollama", report)
    (tmp_path / "store").mkdir()
    receipt = tmp_path / "model.json"
    receipt.write_text(json.dumps({"name": "smollm2-1.7b-instruct", "context_tokens": 8192}))
    limits, remedy = advice(install(tmp_path, report), "do this")
    assert "makes things up" in limits
    assert remedy.endswith("do this.")

    receipt.unlink()
    [limits] = advice(install(tmp_path, report), "do this")
    assert "one to three steps" in limits
