"""What a reranker may change in a search, and the arithmetic of its model."""

import asyncio
import json
import math
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import tokenizers

from zino_common import api, ops
from zino_common.config.settings import Memory
from zino_common.storage.database import Database
from zino_common.wire.operation import Ticket
from zino_mem import memories
from zino_mem.search import Query, Search, choices, reranking
from zino_mem.search.cross_encoder import CrossEncoder
from zino_mem.store import migrations

REQUEST = SimpleNamespace(ticket=Ticket("", "ann", "ann", "home"))
MAY_3 = 1_683_115_200
ANSWER = "After a long search I found that the key is under the mat"
OTHERS = [f"key {n}" for n in range(9)]
QUESTION = "Where is the key?"


class Blind:
    name, relevant_from = "blind", None

    async def embed(self, request, texts):
        return [[1.0] for _ in texts]


class Project:
    """Its reranker likes what holds "mat"."""

    def __init__(self, folder):
        self.folder, self.read = folder, []
        self.store = Database(folder / "memory.db", migrations())

    def score(self, question, text):
        self.read.append(text)
        return 8.0 if "mat" in text else -8.0

    def put(self, *texts, kind="fact", **fields):
        made = [api.Match(text, 0, text, "", kind=kind, **fields) for text in texts]
        asyncio.run(self.store.run(lambda db: [memories.put(db, "ann", "home", m) for m in made]))

    def search(self, **settings):
        memory = Memory(embedder="local", **settings)
        return Search(self.store, ops.Configuration(memory=memory, folders=[str(self.folder)]))

    def matches(self, text=QUESTION, *, only_relevant=False, setting=True, **options):
        query = Query("ann", "home", text, 5, only_relevant=only_relevant)
        return asyncio.run(self.search(rerank=setting).find(REQUEST, query, **options))

    def find(self, *arguments, **options):
        return [match.id for match in self.matches(*arguments, **options)]


@pytest.fixture
def bare(tmp_path, monkeypatch):
    monkeypatch.setattr(choices, "embedder", lambda _: Blind)
    monkeypatch.setattr(reranking, "_SECONDS", 60)
    return Project(tmp_path)


@pytest.fixture
def project(bare, monkeypatch):
    monkeypatch.setattr(choices, "scorer", lambda _: bare.score)
    return bare


def test_only_an_explicit_search_is_reranked(project):
    project.put(ANSWER, *OTHERS)
    for options in ({"only_relevant": True}, {"rerank": False}, {"setting": False}):
        found = project.find(**options)
        assert len(found) == 5 and ANSWER not in found and not project.read
    matches = project.matches()
    assert matches[0].id == ANSWER
    assert [each.score for each in matches] == [e.score for e in project.matches(rerank=False)]


@pytest.mark.parametrize("question", ["Wo ist der key?", "Где лежит key?", "keyはどこですか"])
def test_a_question_in_another_language_is_not_reranked(project, question):
    project.put(ANSWER, *OTHERS)
    assert project.find(question) == project.find(question, rerank=False) != []
    assert not project.read


def test_a_memory_in_another_language_keeps_its_place(project):
    project.put(ANSWER, *OTHERS, german := "Der key ist key")
    assert project.find(rerank=False)[0] == german
    assert project.find()[:2] == [german, ANSWER]


def test_a_long_memory_is_read_where_the_questions_words_are(project):
    project.put(long := "We talked of this and that. " * 300 + ANSWER, *OTHERS)
    assert project.find()[0] == long
    assert max(map(len, project.read)) < 1000


def test_a_date_and_a_neighbour_count_though_the_model_sees_neither(project):
    project.put("the key then", time=MAY_3)
    project.put("the key, and the mat", "and so on, and so forth, with the key", kind="exchange")
    project.put(*OTHERS)
    assert project.find()[1].startswith("and so on")
    assert project.find(f"{QUESTION} On 3 May")[0] == "the key then"


def test_what_is_not_read_in_time_keeps_its_place(project, monkeypatch):
    project.put(ANSWER, *OTHERS)
    clock = SimpleNamespace(monotonic=lambda: 25 * len(project.read))
    monkeypatch.setattr(reranking, "time", clock)
    assert project.find() == project.find(rerank=False)
    assert len(project.read) == 3


def test_others_go_on_meanwhile_and_what_they_delete_is_not_shown(project):
    reading, release = threading.Event(), threading.Event()

    def slowly(question, text):
        reading.set()
        assert release.wait(60)
        return score(question, text)

    async def meanwhile():
        search = project.search()
        slow = asyncio.create_task(search.find(REQUEST, Query("ann", "home", QUESTION, 5)))
        assert await asyncio.to_thread(reading.wait, 60)
        recalled = await search.find(REQUEST, Query("ann", "home", "mat", 5, only_relevant=True))
        await project.store.execute("DELETE FROM memories WHERE name = ?", ANSWER)
        release.set()
        return [[match.id for match in each] for each in (recalled, await slow)]

    project.put(ANSWER, *OTHERS)
    score, project.score = project.score, slowly
    recalled, found = asyncio.run(meanwhile())
    assert recalled == [ANSWER] and ANSWER in project.read
    assert found and ANSWER not in found


def test_a_missing_or_damaged_model_fails_no_search(bare, tmp_path, caplog):
    bare.put(ANSWER, *OTHERS)
    plain = bare.find(rerank=False)
    assert bare.find() == plain and not caplog.text
    write_model(tmp_path / "embedder/reranker")
    assert bare.find() and not caplog.text
    (tmp_path / "embedder/reranker/model.safetensors").write_bytes(b"cut short")
    assert bare.find() == plain and "zino-cli embedder" in caplog.text


WORDS = ["[UNK]", "[CLS]", "[SEP]", "key", "mat", "the"]
WIDTH, HEADS, LAYERS = 8, 2, 2


def write_model(folder):
    """A tiny BERT with random weights."""
    shapes = {"bert.pooler.dense": (WIDTH, WIDTH), "classifier": (1, WIDTH)}
    shapes["bert.embeddings.LayerNorm"] = (WIDTH,)
    for name, rows in {"word": len(WORDS), "token_type": 2, "position": 256}.items():
        shapes[f"bert.embeddings.{name}_embeddings"] = (rows, WIDTH)
    for layer in (f"bert.encoder.layer.{number}" for number in range(LAYERS)):
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            shapes[f"{layer}.attention.{name}"] = (WIDTH, WIDTH)
        shapes[f"{layer}.intermediate.dense"] = (16, WIDTH)
        shapes[f"{layer}.output.dense"] = (WIDTH, 16)
        shapes[f"{layer}.attention.output.LayerNorm"] = shapes[f"{layer}.output.LayerNorm"] = (
            WIDTH,
        )
    chance, weights, contents, data = np.random.default_rng(0), {}, {}, b""
    for name, shape in shapes.items():
        for part, size in (("weight", shape), ("bias", shape[:1])):
            array = weights[f"{name}.{part}"] = chance.normal(0, 0.7, size).astype("<f4")
            ends = [len(data), len(data := data + array.tobytes())]
            contents[f"{name}.{part}"] = {"dtype": "F32", "shape": size, "data_offsets": ends}
    table = json.dumps(contents).encode()
    folder.mkdir(parents=True)
    (folder / "model.safetensors").write_bytes(len(table).to_bytes(8, "little") + table + data)
    config = {"num_hidden_layers": LAYERS, "num_attention_heads": HEADS, "layer_norm_eps": 1e-12}
    (folder / "config.json").write_text(json.dumps(config))
    splitter = tokenizers.BertWordPieceTokenizer({word: n for n, word in enumerate(WORDS)})
    splitter.save(str(folder / "tokenizer.json"))
    return weights


def by_the_book(weights, ids, kinds):
    """BERT, token by token and head by head, with the exact GELU."""

    def linear(name, x):
        return weights[f"{name}.weight"] @ x + weights[f"{name}.bias"]

    def norm(name, x):
        scaled = (x - x.mean()) / x.std() * weights[f"{name}.LayerNorm.weight"]
        return scaled + weights[f"{name}.LayerNorm.bias"]

    def layer(name, x, states):
        query, heads = linear(f"{name}.attention.self.query", x), []
        for head in np.split(np.arange(WIDTH), HEADS):
            keys = [linear(f"{name}.attention.self.key", y)[head] for y in states]
            values = [linear(f"{name}.attention.self.value", y)[head] for y in states]
            shares = [math.exp(query[head] @ key / math.sqrt(len(head))) for key in keys]
            heads += list(np.average(values, axis=0, weights=shares))
        x = norm(f"{name}.attention.output", x + linear(f"{name}.attention.output.dense", heads))
        inner = [
            v * (1 + math.erf(v / 2**0.5)) / 2 for v in linear(f"{name}.intermediate.dense", x)
        ]
        return norm(f"{name}.output", x + linear(f"{name}.output.dense", inner))

    word, kind, place = (
        weights[f"bert.embeddings.{name}_embeddings.weight"]
        for name in ("word", "token_type", "position")
    )
    states = [norm("bert.embeddings", x) for x in word[ids] + kind[kinds] + place[: len(ids)]]
    for number in range(LAYERS):
        states = [layer(f"bert.encoder.layer.{number}", x, states) for x in states]
    return linear("classifier", np.tanh(linear("bert.pooler.dense", states[0])))[0]


def test_the_model_scores_as_bert_does_and_cuts_a_long_text(tmp_path):
    weights = write_model(tmp_path / "model")
    model = CrossEncoder(tmp_path / "model")
    wanted = by_the_book(weights, [1, 3, 2, 5, 4, 0, 2], [0, 0, 0, 1, 1, 1, 1])
    assert model.score("Key", "the mat?") == pytest.approx(wanted, abs=1e-3)
    assert model.score("the mat?", "Key") != pytest.approx(wanted, abs=1e-2)
    assert model.score("key", "mat " * 300) == model.score("key", "mat " * 300 + "the")
