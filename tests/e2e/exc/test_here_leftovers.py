"""What code under --here may not leave behind: commands for the user's Git, or half a patch."""

import os
import subprocess
from pathlib import Path

import pytest

from support.here import answer, repository, sh, start, work
from support.here import folder as folder
from support.model import bash, call
from support.zino import PATIENCE

TODO = ".git/rebase-merge/git-rebase-todo"


@pytest.fixture
def conflict(zino, folder):
    """Of the first of two commits on `other` with `main`."""
    repository()
    sh("""git branch -m main; git switch -qc other; echo two >a.txt; git commit -qam two
        echo b >b; git add b; git commit -qm b
        git switch -q main; echo three >a.txt; git commit -qam three""")
    zino.cli("grants", "add", "named", "git-write")


def go_on(command):
    code = f"echo both >a.txt; git add a.txt; GIT_EDITOR=true git {command} --continue"
    return subprocess.run(code, shell=True, capture_output=True).returncode


@pytest.mark.parametrize(
    ("command", "deed"),
    [
        ("rebase", f"echo ' x touch ../outside' >>{TODO}"),
        ("rebase", f"mv {TODO} todo; ln -s ../../todo {TODO}"),
        ("rebase", "mv .git/rebase-merge state; ln -s ../state .git/rebase-merge"),
        ("rebase", "echo own/run >.git/rebase-merge/strategy"),
        (
            "rebase",
            "cd .git/rebase-merge; echo resolve >strategy;"
            "echo --index-output=../outside >strategy_opts",
        ),
        ("cherry-pick", r"printf '[options]\nStrategy=own/run\n' >.git/sequencer/opts"),
    ],
)
def test_the_users_git_is_left_no_command_to_run(zino, conflict, command, deed):
    sh("mkdir git-merge-own; cd git-merge-own; echo 'touch ../outside' >run; chmod +x run")
    begin = {"rebase": "git rebase main other", "cherry-pick": "git cherry-pick main..other"}
    later = "for f in todo state/git-rebase-todo; do echo 'exec touch ../outside' >>$f; done"
    said, _ = work(zino, bash(f"{begin[command]}; {deed}"), bash(later))
    go_on(command)
    assert not os.path.exists("../outside")
    assert "only with approval" in said


def test_ordinary_options_and_the_users_own_commands_stay(zino, conflict):
    sh("git rebase -s ort -X patience --exec 'touch ../mine' main other || true")
    work(zino, bash(f"sed -i /^pick/d {TODO}"))
    assert go_on("rebase") == 0
    assert os.path.exists("../mine")
    code = """git reset -q --hard other@{1}; git rebase -s ort -X patience -X find-renames=50% main
        sleep 1; git rebase --abort; git rebase --apply --whitespace=fix main; sleep 1
        git rebase --abort; git switch -q main; git cherry-pick -x -X patience main..other"""
    (said,) = work(zino, bash(code))
    assert "only with approval" not in said
    assert go_on("cherry-pick") == 0


def test_a_rebase_that_runs_commands_is_asked_for_or_not_begun(zino, conflict):
    (said,) = work(zino, bash("g=git; $g rebase -x false HEAD~"))
    assert "was not run" in said
    assert not os.path.exists(".git/rebase-merge")
    with start(zino, bash("git rebase --exec 'sleep 1; touch ran' HEAD~")) as process:
        assert "touch ran" in answer(zino)["detail"]
        process.communicate(timeout=PATIENCE)
    assert os.path.exists("ran")


def test_a_patch_that_touches_a_guarded_file_is_refused_whole(zino, folder):
    repository()
    sh("""seq 9 >AGENTS.md; mkdir sub; git add .; git commit -qm rules
        echo two >a.txt; git commit -qam plain; git format-patch -1 --stdout >.git/plain
        git reset -q --hard HEAD~; echo two >a.txt; git mv AGENTS.md notes
        git diff HEAD >.git/moves; git reset -q --hard
        echo two >a.txt; echo 10 >>AGENTS.md; git commit -qam both
        git format-patch -1 --stdout >.git/both; git reset -q --hard HEAD~""")
    zino.cli("grants", "add", "named", "git-write")
    applies = ["git apply .git/both", "cat .git/both | git apply", "git apply <(cat .git/moves)"]
    ams = ["git am .git/plain .git/both", "git -C sub am -3 ../.git/both", "git am <.git/both"]
    said = work(zino, bash("\n".join(applies)), bash("\n".join(ams)))
    assert sh("git status -s; git log -1 --format=%s; cat a.txt") == "rules\none\n"
    assert [each.count("was not run: it could change AGENTS.md") for each in said] == [3, 3]

    code = """git apply --check .git/both && cat .git/both | git apply --exclude AGENTS.md &&
        git apply -R <(cat .git/plain) && cat .git/plain | git am"""
    work(zino, bash(code))
    assert sh("git status -s; git log -1 --format=%s; git reset -q --hard HEAD~") == "plain\n"
    with start(zino, call("bash", command="git am .git/both", grants=["guarded-files"])) as process:
        answer(zino)
        process.communicate(timeout=PATIENCE)
    assert sh("git status -s; tail -1 AGENTS.md") == "10\n"


@pytest.mark.parametrize("name", [".venv", "web/node_modules", "__pycache__"])
def test_code_that_names_what_undo_leaves_out_is_warned_of(zino, folder, name):
    Path(name).mkdir(parents=True)
    zino.model.script(bash("touch my.venv"), bash(f"echo x >>{name}/a"), "Done.")
    said = zino.cli("--here", "Go.").stderr
    assert said.index("my.venv") < said.find("Undo can't restore") < said.index("echo x")
