"""Search by meaning, with an embeddings API."""

import json
import shutil
import threading

import pytest

from support.model import Model, Refuse
from support.zino import Zino, eventually

ITEMS = [{"id": "pet", "user": "Our kitten sleeps"}, {"id": "car", "user": "The engine is loud"}]


def meanings(body):
    """The second model has vectors of another size."""
    padding = [0] * (body["model"] == "second")
    vectors = [[1, 0] if "kitten" in text or "feline" in text else [0, 2] for text in body["input"]]
    data = [{"index": n, "embedding": vector + padding} for n, vector in enumerate(vectors)]
    return {"data": data[::-1], "usage": {"prompt_tokens": 7}}


def use(zino, model, **settings):
    embedding = {"base_url": zino.model.url, "model": model}
    zino.configure(models=zino.settings["models"] | {"embedding": embedding}, **settings)
    assert zino.op("config.reload")["type"] == "done"


def found(zino, query):
    return [each["id"] for each in zino.op("memory.search", query=query)["results"]]


@pytest.fixture(scope="module")
def _own():
    with Zino(Model(), services=["rtr", "mem", "ctx"]).running() as zino:
        yield zino


@pytest.fixture
def zino(_own):
    _own.model.reset()
    _own.model.pages["/v1/embeddings"] = meanings
    use(_own, "first", memory={}, limits={})
    use(_own, "first", memory={"embedder": "api"})
    assert _own.op("memory.add", items=ITEMS)["type"] == "done"
    return _own


def test_a_memory_is_found_by_meaning_and_the_cost_is_recorded(zino):
    assert found(zino, "feline")[0] == "pet"
    assert "first" in json.dumps(zino.op("usage.report", by=["model"]))
    zino.op("memory.delete", ids=["pet"])
    assert "pet" not in found(zino, "feline")


def test_another_embedder_rebuilds_the_index_and_no_turn_waits_for_it(zino, channel):
    release = threading.Event()
    zino.model.pages["/v1/embeddings"] = lambda body: release.wait(90) and meanings(body)
    use(zino, "second")
    try:
        assert zino.ask("Is the engine loud?", channel_id=channel)["type"] == "done"
    finally:
        release.set()
    eventually(lambda: found(zino, "feline")[:1] == ["pet"])


@pytest.mark.parametrize("reply", [Refuse(500, {}), {"data": [{"embedding": "none"}]}])
def test_text_search_goes_on_when_the_embedder_fails(zino, reply):
    zino.model.pages["/v1/embeddings"] = reply
    assert found(zino, "feline kitten") == ["pet"]
    assert "text alone" in zino.log


def test_a_spent_budget_buys_no_vectors(zino):
    use(zino, "first", limits={"day_tokens": 1})
    zino.model.visits.clear()
    assert (found(zino, "feline"), found(zino, "kitten"), zino.model.visits) == ([], ["pet"], [])


def test_the_embedding_model_is_never_used_for_chat(zino):
    checks = {check["name"]: check["ok"] for check in zino.op("check")["checks"]}
    assert checks["model embedding"]
    assert "makes vectors" in zino.op("turn.run", message="Hi.", model="embedding")["message"]
    assert all(request["model"] == "scripted" for request in zino.model.requests)


def test_an_index_that_was_lost_is_filled_again(zino, tmp_path):
    for _ in range(2):
        use(zino, "first", memory={"embedder": "api", "index": str(tmp_path / "qdrant")})
        eventually(lambda: found(zino, "feline")[:1] == ["pet"])
        use(zino, "first", memory={})
        shutil.rmtree(tmp_path / "qdrant")


@pytest.mark.parametrize(
    ("memory", "advice"),
    [
        ({"embedder": "locl"}, "`local`, `api` or MODULE:CLASS"),
        ({"embedder": "absent:Embedder"}, "cannot load absent:Embedder"),
        ({"embedder": "api", "index": "qdrant"}, "an absolute folder"),
    ],
)
def test_a_mistaken_setting_is_refused_and_search_goes_on(zino, memory, advice):
    zino.configure(memory=memory)
    assert advice in zino.op("config.reload")["message"]
    assert found(zino, "feline")[0] == "pet"
