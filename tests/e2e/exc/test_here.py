"""zino-cli --here: a real daemon, a private zino-exc and the real sandbox, on a user's folder."""

import os
import signal
import socket
from pathlib import Path

import pytest

from support.here import answer, repository, sh, start, told, work
from support.here import folder as folder
from support.model import bash, call
from support.site import Site
from support.zino import PATIENCE, alive, eventually


def test_it_edits_the_folder_leaves_nothing_else_there_and_can_be_undone(zino, folder):
    (folder / "a.txt").write_text("one\n")
    mode = folder.stat().st_mode
    *_, long, spilled = work(
        zino,
        call("edit", path="a.txt", old="one", new="two"),
        bash("echo new >b.txt; mkdir ~/.cache"),
        bash("seq 100000"),
        bash("cat /run/zino/output/* | wc -l"),
    )
    assert "see /run/zino/output/" in long
    assert "99999" in spilled
    assert {p.name: p.read_text() for p in folder.iterdir()} == {"a.txt": "two\n", "b.txt": "new\n"}
    assert folder.stat().st_mode == mode
    assert "-one\n+two\n" in zino.cli("diff", "--here").stdout
    assert zino.cli("undo", "--here").returncode == 0
    assert {p.name: p.read_text() for p in folder.iterdir()} == {"a.txt": "one\n"}


def test_each_folder_has_its_own_channel(zino, folder, monkeypatch):
    zino.model.script("Noted.", "Going on.", "Hello.")
    zino.cli("--here", "The word is quince.")
    assert zino.cli("continue", "--here").returncode == 0
    assert "quince" in told(zino)
    (other := folder.parent / "other/project").mkdir(parents=True)
    monkeypatch.chdir(other)
    assert zino.cli("--here", "Hi.").stdout == "Hello.\n"
    assert "quince" not in told(zino)


@pytest.mark.parametrize(
    ("place", "words", "said"),
    [
        ("/", [], "whole system"),
        ("..", [], "is your home"),
        ("../..", [], "holds your home"),
        ("../.config", [], "your ZINO settings"),
        (".git/hooks", [], "Git's own"),
        (".", ["--toolchain", "~"], "is your home"),
        (".", ["--toolchain", "../absent"], "no such folder"),
        (".", ["--detach"], "can't be detached"),
    ],
)
def test_what_it_refuses(zino, folder, monkeypatch, place, words, said):
    (folder / place).mkdir(parents=True, exist_ok=True)
    monkeypatch.chdir(folder / place)
    done = zino.cli("--here", *words, "Hi.")
    assert (done.returncode, zino.model.requests) == (2, [])
    assert said in done.stderr


def test_toolchains_and_skills_are_shown_read_only_and_the_rest_of_home_is_not(zino, folder):
    home = folder.parent
    sh("""cd ..; echo private >diary; mkdir -p .config/zino/skills/tea
        printf -- '---\nname: tea\ndescription: Tea.\n---\nSteep.' >.config/zino/skills/tea/SKILL.md
        for n in a b; do mkdir -p $n/bin; echo "echo ran-$n" >$n/bin/$n; chmod +x $n/bin/$n; done
        echo '{toolchains: [~/a], environment: {FLAVOUR: plum}}' >.config/zino/here.yaml""")
    code = f"a; b; echo $FLAVOUR; cat /skills/tea/SKILL.md {home}/diary; touch {home}/a/x"
    (said,) = work(zino, bash(code), flags=["--toolchain", "../b"])
    assert all(word in said for word in ("ran-a", "ran-b", "plum", "Steep.", "Read-only"))
    assert "private" not in said


def test_guarded_files_withstand_bash_and_the_file_tools(zino, folder):
    repository()
    sh("""git config core.hooksPath tools/hooks; mkdir -p tools/hooks sub rules config
        echo kind >AGENTS.md; echo kind >sub/CLAUDE.md; echo kind >notes; ln -s notes CLAUDE.md
        echo kind >rules/a.md""")
    kept = [".git/config", "AGENTS.md", "sub/CLAUDE.md", "CLAUDE.md", "rules/a.md"]
    absent = [".git/hooks/pre-commit", ".git/commondir", "tools/hooks/pre-push", "rules/b.md"]
    absent += ["tools/AGENTS.md", ".zino/tools/x.yaml", "HEAD", "new/.git/config"]
    before = [Path(name).read_text() for name in kept]
    code = f"""for f in .git sub tools; do mv $f moved; done
        for f in {" ".join(kept + absent)}; do mkdir -p "$(dirname $f)"; echo x >$f; done
        ln -sf a.txt CLAUDE.md; ln -s ../a.txt sub/AGENTS.md; chmod 0 new; echo ordinary >sub/b"""
    writes = [call("write", path=name, content="x") for name in ("notes", *absent[::2])]
    said, *refusals = work(zino, bash(code), *writes, flags=["--mode", "edits"])
    assert [Path(name).read_text() for name in kept] == before
    assert [name for name in [*absent, "moved", "sub/AGENTS.md"] if os.path.lexists(name)] == []
    assert all(map(os.path.exists, ("a.txt", "config", "sub/b", "rules/b.md.unapproved")))
    assert "only with approval" in said
    assert all("Not run" in refusal for refusal in refusals)


@pytest.mark.parametrize(
    "setup",
    [
        "git init -q; git config --global core.hooksPath hooks",
        "git init -q ..; git config core.hooksPath project/hooks",
        """git init -q ../main; cd ../main; git config core.hooksPath hooks
            git -c user.name=A -c user.email=a@b commit -qm first --allow-empty
            git worktree add -q ../project""",
    ],
    ids=["global", "parent", "worktree"],
)
def test_hooks_that_are_named_outside_the_folder_are_guarded(zino, folder, setup):
    sh(f"{setup}; mkdir {folder}/hooks")
    calls = bash("echo x >hooks/pre-commit"), call("write", path="hooks/pre-push", content="x")
    said, refusal = work(zino, *calls)
    assert os.listdir("hooks") == []
    assert "Read-only" in said
    assert "Not run" in refusal


def test_the_daemons_policy_decides_on_hosts_and_an_unknown_executor_runs_nothing(
    make_zino, folder
):
    with Site() as allowed, Site() as other:
        files = {
            "executors/offline.yaml": "network: none",
            "agents/offline/AGENT.md": "---\ndescription: d\nexecutor: offline\n---\n",
        }
        zino = make_zino(
            files=files, policy={"rules": [{"action": "allow", "host": allowed.target}]}
        )
        zino.start()
        urls = [site.page("/", "plum") for site in (allowed, other)]
        code = "import urllib.request as r; print(r.urlopen({!r}).read())"
        calls = [call("python", code=code.format(url)) for url in urls]
        said = work(zino, *calls, *(call("fetch", url=url) for url in urls))
        assert ["plum" in each for each in said] == [True, False, True, False]
        assert other.seen == []
    (refusal,) = work(zino, bash("touch ran"), flags=["--agent", "offline"])
    assert "'offline' doesn't exist for --here" in refusal
    assert os.listdir() == []


def test_arguments_that_do_not_fit_are_the_models_to_correct(zino, folder):
    lacking, wrong = work(zino, call("bash"), call("read", path="a", offset="x"))
    assert "Not run: arguments must contain ['command']" in lacking
    assert "Not run: arguments.offset must be integer" in wrong


def test_a_socket_in_the_folder_leads_nowhere(zino, folder):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("own.sock")
        listener.listen()
        code = "import socket; socket.socket(socket.AF_UNIX).connect('own.sock')"
        (said,) = work(zino, call("python", code=code))
    assert "Error" in said


def test_with_approval_it_commits_and_changes_guarded_files(zino, folder):
    repository()
    with start(
        zino,
        bash("echo two >a.txt; git commit -qam second; echo x >.git/hooks/post-commit"),
        call("write", path="AGENTS.md", content="Be kind.\n"),
        bash("git config alias.st status"),
    ) as process:
        assert "git commit" in answer(zino)["detail"]
        assert "+Be kind." in answer(zino)["detail"]
        assert answer(zino)["scopes"] == ["once"]
        assert process.communicate(timeout=PATIENCE)[0] == "Done.\n"
    assert sh("git log -1 --format='%an %s'; git config alias.st") == "Ann second\nstatus\n"
    assert Path("AGENTS.md").read_text() == "Be kind.\n"
    assert not Path(".git/hooks/post-commit").exists()


@pytest.mark.parametrize(
    ("block", "questions"),
    [
        (bash("rm a.txt && git init"), 1),
        (bash("rm a.txt; git commit -am gone"), 1),
        (bash("rm a.txt; pip install tiny; npm install tiny; git init"), 1),
        (call("python", code="import os; os.remove('a.txt'); os.system('git init')"), 1),
        (call("node", code="require('fs').rmSync('a.txt'); exec('git add .')"), 1),
        (call("shell", command="rm a.txt; git add ."), 1),
        (call("shell", command="rm a.txt; git init"), 0),
    ],
)
def test_after_a_no_nothing_of_the_code_runs(zino, folder, block, questions):
    repository()
    with start(zino, block, block) as process:
        for _ in range(questions):
            assert "a.txt" in answer(zino, allow=False)["detail"]
        assert process.communicate(timeout=PATIENCE)[0] == "Done.\n"
    assert Path("a.txt").exists()
    assert zino.model.last_result.startswith("Not run")


def test_refused_code_does_not_run_by_leaving_out_the_grant(zino, folder):
    (folder / "a.txt").touch()
    code = "rm a.txt; echo x >AGENTS.md"
    asking = call("bash", command=code, grants=["guarded-files"])
    with start(zino, asking, bash(code), call("shell", command=code), bash("touch b")) as process:
        answer(zino, allow=False)
        process.communicate(timeout=PATIENCE)
    assert sorted(os.listdir()) == ["a.txt", "b"]


def test_code_that_needs_a_grant_is_not_run_by_half_when_nobody_can_be_asked(zino, folder):
    (folder / "a.txt").touch()
    (said,) = work(zino, bash("rm a.txt && git init"))
    assert "Not run" in said
    assert os.listdir() == ["a.txt"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_its_processes_end_with_it_and_the_turn_can_be_undone(zino, folder, number):
    def descendants(pid):
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        children = [int(word) for each in lists for word in each.read_text().split()]
        return children + [below for child in children for below in descendants(child)]

    with start(zino, bash("touch began; sleep 600")) as process:
        eventually(Path("began").exists)
        started = descendants(process.pid)
        assert "a turn is changing this folder" in zino.cli("undo", "--here").stderr
        process.send_signal(number)
        assert "Traceback" not in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == (130 if number == signal.SIGINT else -number)
    assert len(started) > 2
    eventually(lambda: not any(map(alive, started)))
    Path("mine").touch()
    assert zino.cli("undo", "--here").returncode == 0
    assert os.listdir() == ["mine"]


def test_a_running_shell_is_ended_when_it_makes_a_guarded_file(zino, folder):
    code = "echo rude >AGENTS.md; sleep 600"
    (said,) = work(zino, call("shell", action="start", command=code, seconds=PATIENCE))
    assert "AGENTS.md can change only with approval" in said
    assert os.listdir() == ["AGENTS.md.unapproved"]
