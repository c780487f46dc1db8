import shutil
from types import SimpleNamespace

import pytest

from zino_cli.local_model import LocalModelError, conda, importing, install, installed
from zino_cli.local_model.catalog import RECIPES

BEST, FALLBACK = RECIPES


@pytest.fixture(autouse=True)
def without_ollama(monkeypatch, fake_hub):
    """Offer every model, and stand in for the two steps that need the real Ollama."""

    def install_ollama(prefix, _):
        (prefix / "bin").mkdir(parents=True, exist_ok=True)
        (prefix / "bin/ollama").touch()

    monkeypatch.setattr(conda, "install_ollama", install_ollama)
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
    assert f"Falling back to {FALLBACK.repository}" in "".join(report)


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
    with pytest.raises(LocalModelError, match="only 5 MB is free"):
        install(tmp_path, report)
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
