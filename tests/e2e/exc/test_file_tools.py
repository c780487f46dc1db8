"""The file tools, and undo."""

import pytest

from support.model import bash, call


@pytest.fixture
def run(zino, channel):
    return lambda block, **fields: zino.run_tool(block, channel_id=channel, **fields)


def test_a_file_is_written_edited_read_and_found(run):
    run(call("write", path="src/a.py", content="one\ntwo\nthree\n"))
    run(call("edit", path="/workspace/src/a.py", old="two", new="TWO"))
    told = run(call("read", path="src/a.py", offset=2, limit=1))
    assert told == "TWO\n[more follows; go on with offset 3]"
    assert run(call("glob", pattern="/workspace/**/*.{py,c}")) == "src/a.py"
    assert run(call("grep", pattern="t.o", ignore_case=True, glob="*.py")) == "src/a.py:2:TWO"


def test_grep_counts_lines_and_their_most_frequent_values(run):
    lines = [
        f"id{n} {'x ' * (n % 2)}10.0.0.{n // 8} 1500 {500 if n < 7 else 200}" for n in range(10)
    ]
    run(call("write", path="a.log", content="\r\n".join(lines)))
    counted = run(call("grep", pattern="500", summary="count")).splitlines()
    assert counted == ["7 lines match. The first 5:", *lines[:5]]
    assert run(call("grep", pattern="(?i)ID3", summary="count")) == f"1 line matches:\n{lines[3]}"
    assert run(call("grep", pattern="teapot", summary="values")) == "No line matches."
    values = run(call("grep", pattern=".", path="a.log", summary="values"))
    assert "IP address: 10.0.0.0 (8 times), 10.0.0.1 (2 times)" in values
    assert "id0" not in values


def test_links_lead_only_where_they_do_in_the_sandbox(zino, run):
    run(bash(f"echo in > f; ln -s /workspace/f good; ln -s {zino.folder} out; ln -s loop loop"))
    assert run(call("read", path="good")) == "in"
    for path in ("out/zino.yaml", "../../../../../zino.yaml", str(zino.config)):
        assert "outside /workspace" in run(call("read", path=path))
    assert "only files in /workspace" in run(call("write", path="out/planted", content="x"))
    assert "symbolic links" in run(call("read", path="loop"))
    assert run(call("grep", pattern="state_dir")) == "[nothing found]"


def test_a_change_keeps_the_form_of_a_file_or_is_refused(run):
    def held(name):
        return bytes.fromhex(run(bash(f"od -An -v -tx1 {name}")))

    japanese = "# サーバー室の温度が高すぎます。空調の設定を確認してください。\nlimit = 30\n"
    run(call("python", code=f"open('jp', 'wb').write({japanese.encode('cp932')!r})"))
    run(bash(r"printf '\xef\xbb\xbfa\r\nb\r\n' >win; ln -s win link; echo a >one; ln one two"))
    note = "[not UTF-8; read as cp932, which is a guess]"
    assert run(call("read", path="jp")) == japanese + note
    told = run(call("edit", path="jp", old="30", new="30 # 上限"))
    assert told == "Edited /workspace/jp. It keeps the encoding cp932."
    assert "would change nothing" in run(call("edit", path="jp", old="30", new="30"))
    assert "can't hold '😀'" in run(call("edit", path="jp", old="30", new="😀"))
    assert held("jp") == japanese.replace("30", "30 # 上限").encode("cp932")
    told = run(call("write", path="link", content="a\nc\n"))
    assert told.endswith("It keeps a byte-order mark and CRLF line ends.")
    assert held("win") == b"\xef\xbb\xbfa\r\nc\r\n"
    assert "other hard links" in run(call("edit", path="one", old="a", new="b"))
    assert "other hard links" in run(call("write", path="two", content="b"))
    assert run(bash("readlink link; cat one two")).split() == ["win", "a", "a"]


def test_a_change_keeps_a_files_attributes(run):
    run(call("python", code="import os; open('f', 'w'); os.setxattr('f', 'user.origin', b'here')"))
    run(call("write", path="f", content="new"))
    assert (
        run(call("python", code="import os; print(os.getxattr('f', 'user.origin'))")) == "b'here'"
    )


def test_a_log_with_holes_is_read_and_searched(run):
    run(bash("truncate -s 90M log; echo one >> log; truncate -s +99K log; echo two >> log"))
    assert run(call("read", path="log")) == "one\ntwo"
    assert run(call("grep", pattern="^t")) == "log:2:two"
    run(bash(r"rm log; printf 'a\0b' > data; printf '\x90\xdd\x92\xe8\x81\x41 x\n' > short"))
    assert "it is not text" in run(call("grep", pattern="a", path="data"))
    assert "save it as UTF-8" in run(call("read", path="short"))
    assert "save it as UTF-8" in run(call("edit", path="short", old="x", new="y"))
    assert run(call("grep", pattern="x$")).startswith("short:1:")


def test_a_fifo_or_a_huge_file_hangs_nothing(run):
    run(bash("mkfifo pipe; seq 5000 > huge; truncate -s 3G huge; seq 50000 | tr -d '\\n' > line"))
    assert "not a regular file" in run(call("read", path="pipe"))
    assert "not a regular file" in run(call("write", path="pipe", content="x"))
    assert "larger than" in run(call("edit", path="huge", old="1", new="2"))
    assert "line 1 is cut short" in run(call("read", path="line"))
    assert run(call("grep", pattern="absent")) == "[nothing found]"


def test_rules_see_the_real_path_and_a_search_leaves_out_what_they_deny(zino, channel, run):
    run(bash("echo word | tee open .env; ln -s .env alias"))
    rules = [{"action": "deny", "path": [".env"]}]

    def narrowed(block):
        zino.model.script(block, "Done.")
        zino.op("turn.run", message="Go.", channel_id=channel, rules=rules)
        return zino.model.last_result

    assert narrowed(call("read", path="alias")).startswith("Not run")
    assert "not in the file" not in narrowed(call("edit", path="alias", old="guess", new=""))
    assert narrowed(call("grep", pattern="word")) == "open:1:word"


def test_an_edit_is_approved_as_its_diff(zino, channel, run):
    run(call("write", path="f", content="old\n"))
    zino.model.script(call("edit", path="f", old="old", new="new"), "Done.")
    asking = {"approvals": "client", "rules": [{"action": "ask", "tool": ["edit"]}]}
    with zino.connect() as client:
        client.send(id=1, op="turn.run", message="Go.", channel_id=channel, **asking)
        approval = client.until("approval")[-1]
        zino.op("approval.answer", approval_id=approval["approval_id"], allow=False)
        client.until("done")
    assert "-old\n+new" in approval["detail"]
    assert run(call("read", path="f")) == "old"


def test_undo_walks_back_turn_by_turn(zino, channel, run):
    run(bash("mkdir d; echo 1 > d/f; echo x > gone; chmod 750 gone; ln -s d link"))
    run(bash("echo 2 > d/f; rm gone link; mkdir link; echo new > link/new"))
    run(bash("ls"))
    changes = {c["path"]: c for c in zino.op("workspace.diff", channel_id=channel)["changes"]}
    kinds = {path: change["change"] for path, change in changes.items()}
    assert kinds == {"d/f": "changed", "gone": "removed", "link": "changed", "link/new": "added"}
    assert changes["d/f"]["diff"].endswith("-1\n+2\n")

    zino.op("workspace.undo", channel_id=channel)
    assert run(bash("cat link/f gone; stat -c %a gone")) == "1\nx\n750"
    zino.op("workspace.undo", channel_id=channel)
    assert zino.op("file.list", channel_id=channel)["files"] == []
    assert zino.op("workspace.undo", channel_id=channel)["code"] == "not_found"


def test_undo_spares_what_has_changed_since_unless_forced(zino, channel, run):
    run(call("write", path="f", content="1"))
    first = zino.op("workspace.diff", channel_id=channel)["turn_id"]
    run(call("write", path="f", content="2"))
    assert zino.op("workspace.undo", channel_id=channel, turn_id=first)["code"] == "conflict"
    assert run(call("read", path="f")) == "2"
    zino.op("workspace.undo", channel_id=channel, turn_id=first, force=True)
    assert "No such file" in run(call("read", path="f"))


def test_a_client_gets_and_puts_nothing_through_a_link(zino, channel, run):
    run(bash(f"ln -s {zino.folder} out; ln -s {zino.folder} .zino"))
    assert zino.op("file.get", channel_id=channel, path="out/zino.yaml")["code"] == "not_found"
    assert zino.op("file.list", channel_id=channel, path="out")["code"] == "not_found"
    with zino.connect() as client:
        client.send(id=1, op="file.put", channel_id=channel, path="out/planted")
        client.send(id=1, signal="data", data="eA==").send(id=1, signal="end")
        assert client.until("done", "error")[-1]["type"] == "error"
    assert "could not be saved" in run(bash("seq 100000"))
    assert not {"planted", "output"} & {path.name for path in zino.folder.iterdir()}
