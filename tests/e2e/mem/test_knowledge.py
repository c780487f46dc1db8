import base64
import json
import os
import shutil
import signal
import sqlite3
from contextlib import closing

from support.office_files import one_of_each
from support.sample_files import pdf
from support.zino import eventually


def found(zino, query, project="default"):
    done = zino.op("memory.search", query=query, project=project, kinds=["knowledge"])
    return [each for each in done["results"] if query in each["assistant"]]


def add(zino, project, *paths):
    done = zino.cli("knowledge", "add", *map(str, paths), "--project", project, "--json")
    documents = json.loads(done.stdout)["documents"]
    return done, {os.path.basename(each["name"]): each["outcome"] for each in documents}


def test_a_pdf_is_cited_by_page_in_its_own_project_until_removed(zino, channel, tmp_path):
    (tmp_path / "Manual.PDF").write_bytes(pdf("Welcome.", "Descale with vinegar."))
    done, outcomes = add(zino, channel, tmp_path / "Manual.PDF")
    assert (done.returncode, outcomes) == (0, {"Manual.PDF": "added"})
    assert "[1/1]" in done.stderr
    (match,) = found(zino, "vinegar", channel)
    assert match["source"] == f"{tmp_path.name}/Manual.PDF, page 2"
    assert (match["kind"], match["outside"]) == ("knowledge", True)
    assert not found(zino, "vinegar")
    assert "Manual.PDF" in zino.cli("knowledge", "list", "--project", channel).stdout

    assert zino.cli("knowledge", "remove", "Manual.PDF", "--project", channel).returncode == 0
    assert not found(zino, "vinegar", channel)
    assert zino.op("knowledge.remove", name="Manual.PDF", project=channel)["code"] == "not_found"


def test_office_files_and_logs_are_cited_and_a_guessed_encoding_is_said(zino, channel, tmp_path):
    russian = "Температура в серверной не должна подниматься выше двадцати градусов."
    files = one_of_each() | {"ru.txt": (russian.encode("cp1251"), "серверной", "line 1")}
    for name, (data, _, _) in files.items():
        (tmp_path / name).write_bytes(data)
    done, outcomes = add(zino, channel, tmp_path)
    assert outcomes == dict.fromkeys(files, "added"), done.stderr
    assert "ru.txt: not UTF-8; read as windows-1251" in done.stderr
    for name, (_, word, place) in files.items():
        assert found(zino, word, channel)[0]["source"] == f"{tmp_path.name}/{name}, {place}"


def test_only_what_changed_is_indexed_again(zino, channel, tmp_path):
    for name in ("same", "edited", "older"):
        (tmp_path / f"{name}.txt").write_text(f"The {name} quince.")
    add(zino, channel, tmp_path)
    before = found(zino, "same quince", channel)
    (tmp_path / "edited.txt").write_text("A medlar now.")
    with closing(sqlite3.connect(zino.state / "mem/memory.db")) as db, db:
        db.execute("UPDATE documents SET parser = 0 WHERE name LIKE '%/older.txt'")

    _, outcomes = add(zino, channel, tmp_path)
    assert outcomes == {"same.txt": "unchanged", "edited.txt": "updated", "older.txt": "updated"}
    assert found(zino, "same quince", channel)[0]["id"] == before[0]["id"]
    assert found(zino, "medlar", channel) and not found(zino, "edited quince", channel)


def test_bad_files_are_named_and_skipped_and_the_rest_go_on(zino, channel, tmp_path):
    (tmp_path / "a.json").write_text('{"fruit": "damson"}')
    add(zino, channel, tmp_path)
    (tmp_path / "a.json").write_text('{"fruit": ')
    (tmp_path / "b.pptx").write_text("x")
    (tmp_path / "c.txt").touch()
    os.truncate(tmp_path / "c.txt", 33 << 20)
    os.mkfifo(tmp_path / "d.txt")
    (tmp_path / ".hidden.txt").write_text("x")
    (tmp_path / os.fsdecode(b"z\xe9\n.txt")).write_text("A greengage.")

    done, outcomes = add(zino, channel, tmp_path, tmp_path / "e.md")
    assert done.returncode == 1 and len(outcomes) == 6
    reasons = {"a.json": "it is broken", "b.pptx": "its type", "c.txt": "it is larger than 32 MiB"}
    for name, reason in (reasons | {"d.txt": "it is not a", "e.md": "it cannot be read"}).items():
        assert f"skipped {tmp_path / name}: {reason}" in done.stderr
    assert found(zino, "greengage", channel) and found(zino, "damson", channel)


def test_a_name_that_two_documents_end_in_removes_neither(zino, channel):
    for name in ("/a/one/x.txt", "/a/two/x.txt"):
        with zino.connect() as connection:
            connection.send(id=1, op="knowledge.add", name=name, project=channel)
            connection.send(id=1, signal="data", data=base64.b64encode(b"Sloe.").decode())
            assert connection.send(id=1, signal="end").until("done", "error")[-1]["passages"] == 1
    assert zino.op("knowledge.remove", name="x.txt", project=channel)["code"] == "bad_request"
    assert len(zino.op("knowledge.remove", name="/a", project=channel)["documents"]) == 2


def test_zinos_own_docs_are_searchable(zino):
    match = found(zino, "bubblewrap")[0]
    assert match["source"].startswith("ZINO docs/") and not match["outside"]


def test_the_knowledge_folder_is_followed_for_every_project(make_zino):
    def reloaded():
        passes = zino.log.count("is up to date")
        zino.process.send_signal(signal.SIGHUP)
        eventually(lambda: zino.log.count("is up to date") > passes)
        return zino.log.rpartition("is up to date: ")[2].partition("\n")[0]

    files = {"knowledge/hr/leave.md": "# Leave\nAsk Quillon.", "knowledge/bad.json": "{"}
    zino = make_zino(files=files | {"knowledge/keys.txt": "Ask Zebedee."}).start()
    eventually(lambda: "2 indexed, 0 removed" in zino.log)
    assert "skipped knowledge/bad.json: it is broken" in zino.log
    (match,) = found(zino, "Quillon", "any")
    assert (match["source"], match["outside"]) == ("knowledge/hr/leave.md, Leave", False)
    assert zino.op("knowledge.remove", name="knowledge")["code"] == "not_found"

    zino.write("knowledge/keys.txt", "Ask Ottoline.")
    assert reloaded().startswith("1 indexed, 0 removed")
    assert found(zino, "Ottoline") and not found(zino, "Zebedee")
    shutil.rmtree(zino.folder / "knowledge")
    assert reloaded().startswith("0 indexed, 2 removed")
    assert not found(zino, "Quillon") and found(zino, "bubblewrap")
