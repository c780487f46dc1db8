import random

import pytest

from zino_cli.local_model import LocalModelError, hub

WEIGHTS = random.Random(0).randbytes(10_000)


@pytest.fixture
def download(fake_hub, tmp_path):
    fake_hub.repositories["maker/model"] = {"weights": WEIGHTS, "config.json": b"{}"}

    def run(name="weights", progress=lambda _: None):
        with hub.connect() as client:
            [file] = hub.look_up(client, "maker/model", [name])
            return hub.download(client, file, tmp_path, progress).read_bytes()

    return run


def test_a_finished_file_is_not_fetched_again(download, fake_hub):
    assert download() == download() == WEIGHTS
    assert fake_hub.ranges == [None]


def test_dropped_connections_are_resumed_while_they_make_headway(download, fake_hub):
    fake_hub.cut_after = 2000
    assert download() == WEIGHTS
    assert fake_hub.ranges == [None, "bytes=2000-", "bytes=4000-", "bytes=6000-", "bytes=8000-"]


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_the_next_run_finishes_an_interrupted_one(download, fake_hub, tmp_path, honours_ranges):
    def interrupt(_):
        raise KeyboardInterrupt

    fake_hub.cut_after = 500
    with pytest.raises(KeyboardInterrupt):
        download(progress=interrupt)
    assert not (tmp_path / "weights").exists()

    fake_hub.cut_after, fake_hub.honours_ranges = None, honours_ranges
    assert download() == WEIGHTS
    assert fake_hub.ranges == [None, "bytes=500-"]


def test_retries_end_when_they_get_no_further(download, fake_hub):
    fake_hub.cut_after, fake_hub.honours_ranges = 500, False
    with pytest.raises(LocalModelError, match="again to resume"):
        download()


@pytest.mark.parametrize("name", ["weights", "config.json"])
@pytest.mark.parametrize("tamper", [lambda content: content[::-1], lambda content: content * 2])
def test_wrong_content_is_discarded(download, fake_hub, tmp_path, name, tamper):
    fake_hub.tamper = tamper
    with pytest.raises(LocalModelError, match="checksum"):
        download(name)
    assert list(tmp_path.iterdir()) == []


def test_a_page_that_is_no_listing_is_named(download, serve, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", serve(lambda _: (200, b"<html>Log in</html>")))
    with pytest.raises(LocalModelError, match="not a list of files"):
        download()
