"""What a search finds, and what it leaves behind."""

import asyncio
import random
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import languages
from zino_common import api, ops
from zino_common.storage.database import Database
from zino_common.wire.operation import Ticket
from zino_mem import memories
from zino_mem.search import SYSTEM, Query, Search, candidates, words
from zino_mem.store import migrations

REQUEST = SimpleNamespace(ticket=Ticket("", "ann", "ann", "home"))
MAY_3 = 1_683_115_200
IN_SQLITE = pytest.mark.parametrize("store", ["sqlite"], indirect=True)


class Project:
    def __init__(self, store):
        self.database = store
        self.search = Search(self.database, ops.Configuration())

    def sql(self, statement):
        return asyncio.run(self.database.execute(statement))

    def put(self, *texts, owner="ann", span=None, **fields):
        def work(db):
            for text in texts:
                memory = api.Match(text, 0, text, "", **fields)
                memories.put(db, owner, owner and "home", memory, span)

        asyncio.run(self.database.run(work))

    def matches(self, text, **fields):
        return asyncio.run(self.search.find(REQUEST, Query("ann", "home", text, 5, **fields)))

    def find(self, text, **fields):
        return [match.id for match in self.matches(text, **fields)]


@pytest.fixture
def project(store):
    return Project(store)


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("We went running", "Who runs?"),
        ("Das Café heißt Müller", "Wo ist das cafe?"),
        ("Мою кошку зовут Мурка", "Где кошка?"),
        ("我的猫叫小白", "我的猫叫什么名字?"),
        ("私の猫はタマです", "猫の名前は?"),
        ("고양이가 아파요", "고양이는?"),
        ("मेरी बिल्ली काली है", "बिल्ली"),
        ("The backup failed with ENOSPC", 'NEAR("backup" * -ENOSPC^'),
    ],
)
def test_a_word_is_found_in_another_form_in_any_script(project, text, question):
    project.put(text, "Something else", "今天下雨")
    assert project.find(question, only_relevant=True) == [text]


def test_each_language_is_found_and_recalled_among_all_the_others(project):
    cases = languages.cases(Path(__file__).with_name("languages.txt"))
    project.put(*languages.memories(cases), kind="fact")
    for case in cases:
        wanted = [case.memory] if case.memory else []
        recalled = project.find(case.question, only_relevant=True)
        assert recalled[:1] == wanted, case
        # A Spanish and an Italian word may well have one stem.
        assert not {c.memory for c in cases if c.language == case.language} & {*recalled[1:]}, case
        assert not wanted or project.find(case.question)[:1] == wanted, case


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("I told you that it is in the hall, and it was. Die Bücher sind bei mir.", "Mein Buch?"),
        ("Der Drucker steht bei uns im Flur", "Where is the Drucker?"),
        ("The printer is in the hall", "Wo ist mein printer?"),
        ("Наш сервер nginx упал", "nginxはどこ"),
        ("Die Ver\xadträge sind da", "VERTRÄGE"),
        ("Ein Cafe\u0301 am Markt", "Café"),
        ("Widget™ ❤️ is ｗｉｄｅ", "widget wide"),  # noqa: RUF001
        ("ฉันเลี้ยงแมวสองตัว", "แมว"),
    ],
)
@IN_SQLITE
def test_languages_and_spellings_may_mix(project, text, question):
    project.put(text, "Something else ❤️")
    assert project.find(question, only_relevant=True) == [text]


@pytest.mark.parametrize(
    ("text", "other"),
    [("バス", "パス"), ("काम", "कम"), ("cats", "catalog"), ("one \u0301", "two \u0302")],
)
@IN_SQLITE
def test_words_that_only_look_alike_stay_apart(project, text, other):
    project.put(text, other)
    assert project.find(text) == [text]


def test_split_and_stem_join_cases_accents_and_english_endings():
    texts = ("YAZICI İzmir STRASSE running", "Yazıcı izmir Straße runs")  # noqa: RUF001
    first, second = ([*map(words.stem, words.split(text))] for text in texts)
    assert first == second == ["yazici", "izmir", "strass", "run"]


@pytest.mark.parametrize("others", [0, 300])
def test_only_what_is_relevant_is_recalled(project, others):
    cat = "My cat is called Biscotti"
    project.put(cat, "Hi, thanks, that sounds good", "I called the bank")
    project.put(*(f"What is step {n} called?" for n in range(others)))
    assert project.find("What is my cat called?", only_relevant=True) == [cat]
    for text in ("hi", "Thanks!", "Sounds good", "What is the capital of Peru called?", "?", ""):
        assert project.find(text, only_relevant=True) == []


def test_another_users_memories_are_neither_found_nor_shape_a_score(project):
    project.put("red apple", "green pear")
    before = project.matches("apple")
    project.put(*(f"apple {n}" for n in range(50)), owner="bob")
    asyncio.run(project.search.catch_up(SimpleNamespace(ticket=Ticket("", "bob", "bob", "home"))))
    assert project.matches("apple") == before != []


def test_a_query_chooses_by_kind_and_window(project):
    project.sql(
        """INSERT INTO channels (id, "user", name, project, last_used)
           VALUES (1, 'ann', 'c', '', 0)"""
    )
    project.put("tea fact", kind="fact")
    project.put("tea early", span=memories.Span(1, 0, 10))
    project.put(*(f"tea {n}" for n in range(300)), span=memories.Span(1, 10, 20))
    assert project.find("tea", kinds=["fact"]) == ["tea fact"]
    assert set(project.find("tea", in_window=("c", 10))) == {"tea fact", "tea early"}


def test_zinos_docs_are_recalled_only_when_it_is_named(project):
    project.put("Backup works so", owner=SYSTEM, kind="knowledge", source="ZINO docs, cli.md")
    assert project.find("backup") == []
    assert project.find("backup", with_system=True)
    assert project.find("backup", with_system=True, only_relevant=True) == []
    assert project.find("Zino's backup", with_system=True, only_relevant=True)


@pytest.mark.parametrize("date", ["on 3 May", "May 3rd, 2023", "2023-05-03", "in May"])
def test_a_date_favours_what_was_said_then(project, date):
    project.put("dinner with Bo", time=MAY_3)
    project.put("dinner with Cy", time=MAY_3 + 90 * 86_400)
    assert project.find(f"dinner {date}")[0] == "dinner with Bo"


def test_an_exchange_gains_from_its_neighbours(project):
    project.put("about Lisbon", "hotel Sol", "one", "two", "three", "hotel Mar")
    found = project.find("Lisbon hotel")
    assert found.index("hotel Sol") < found.index("hotel Mar")


def test_the_question_after_a_pasted_log_counts(project):
    project.put("Biscotti is a cat")
    log = "".join(f"worker{n} took {n} ms\n" for n in range(50_000))
    assert project.find(f"{log}Who is Biscotti?") == ["Biscotti is a cat"]


def test_words_too_common_to_read_still_find_an_old_memory(project, monkeypatch):
    monkeypatch.setattr(candidates, "_READ", 10)
    project.put("salt pepper", *(f"{word} {n}" for n in range(250) for word in ("salt", "pepper")))
    assert project.find("salt and pepper")[0] == "salt pepper"


@pytest.mark.parametrize("others", [0, 300])
@IN_SQLITE
def test_erasing_leaves_no_trace_in_the_files(project, tmp_path, others):
    project.sql("PRAGMA secure_delete = ON")
    project.put("the code is qqxyzzyq", *map(str, range(others)))
    assert project.find("qqxyzzyq")
    asyncio.run(project.search.erase())
    project.sql("DELETE FROM memories WHERE said LIKE 'the code%'")
    asyncio.run(project.search.erase())
    assert project.find("qqxyzzyq") == []
    assert not any(b"xyzzy" in path.read_bytes() for path in tmp_path.iterdir())


def test_scores_are_as_if_a_deleted_memory_had_never_been(project):
    project.put("red apple", "green pear 猫")
    before = project.matches("apple pear 猫")
    project.put("apple apple pear 猫 pie")
    assert project.find("pie")
    project.sql("DELETE FROM memories WHERE said LIKE '%pie'")
    assert project.matches("apple pear 猫") == before != []


@pytest.mark.parametrize(("text", "found"), [("disk quota", []), ("disk fire", ["disk fire"])])
@IN_SQLITE
def test_recall_in_a_repetitive_channel_does_not_grow_with_it(project, text, found):
    def steps_after(numbers):
        project.put(*(f"disk quota {n}" for n in numbers))
        project.find(text)
        asyncio.run(project.search.erase())  # Merges FTS5's segments, each of which costs steps.
        steps = []
        asyncio.run(
            project.database.run(lambda db: db.set_progress_handler(lambda: steps.append(1), 1))
        )
        assert project.find(text, only_relevant=True) == found
        asyncio.run(project.database.run(lambda db: db.set_progress_handler(None, 1)))
        return len(steps)

    project.put("disk fire")
    early = steps_after(range(500))
    assert steps_after(range(500, 3000)) < early + 50


@pytest.mark.parametrize("store", ["postgres"], indirect=True)
def test_both_stores_give_the_same_scores(project, tmp_path, monkeypatch):
    monkeypatch.setattr(candidates, "_READ", 150)
    monkeypatch.setattr(candidates, "POOL", 20)
    local, chance = Project(Database(tmp_path / "memory.db", migrations())), random.Random(1)
    words = [f"word{n}" for n in range(60)]

    def phrases(count, length):
        weights = [1 / n for n in range(1, 61)]
        return [" ".join(chance.choices(words, weights, k=length)) for _ in range(count)]

    own, system = phrases(300, 7), phrases(40, 7)
    for each in (local, project):
        each.put(*own, time=MAY_3)
        each.put(*system, owner=SYSTEM, kind="knowledge", time=MAY_3)
    for text in phrases(30, 3):
        assert (
            project.matches(text, with_system=True) == local.matches(text, with_system=True) != []
        )
