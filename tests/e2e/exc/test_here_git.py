"""Git under --here, where guarded files differ between commits."""

import os
import subprocess
from pathlib import Path

import pytest

from support.here import folder as folder
from support.here import repository, sh, start, told, work
from support.model import bash, call
from support.zino import PATIENCE, eventually

STATE = "git status --porcelain -b; git stash list; git ls-files -s; cat *.md a.txt"


@pytest.fixture
def branches(folder):
    repository()
    sh("""git branch -m main; seq 20 >AGENTS.md; git add .; git commit -qm rules; git branch same
        git switch -qc other; sed -i '1s/.*/Be brief./' AGENTS.md; ln -s AGENTS.md CLAUDE.md
        mkdir -p .claude/skills; echo Steep. >.claude/skills/tea; echo two >a.txt
        git add .; git commit -qm brief
        git switch -q main; echo 'Be kind.' >>AGENTS.md; git commit -qam kind""")


def answering(zino, *blocks, to_diffs=True):
    """Grants all else. Returns the questions that showed diffs, and what zino-cli said."""
    shown = []

    def ended():
        for approval in zino.op("approval.list")["approvals"]:
            has_diffs = "\n+++ " in approval["detail"]
            shown.extend([approval["detail"]] * has_diffs)
            allow = to_diffs or not has_diffs
            zino.op("approval.answer", approval_id=approval["approval_id"], allow=allow)
        return process.poll() is not None

    with start(zino, *blocks) as process:
        eventually(ended)
        return shown, process.communicate(timeout=PATIENCE)[1]


def test_it_does_what_git_alone_does_once_the_diffs_are_approved(zino, folder, branches):
    commands = [
        "/usr/bin/git switch other",
        "git checkout -q - 2>&1 && git merge --no-edit other",
        "git reset --hard HEAD~",
        "git rebase other",
        "git switch -q same && git pull --ff-only . other",
        "git checkout main~2 -- AGENTS.md",
        "git stash",
        "git stash pop",
    ]
    sh("cp -a . ../twin")
    subprocess.run(["sh", "-ec", "\n".join(commands)], cwd="../twin", check=True)
    shown, said = answering(zino, *map(bash, commands))
    assert sh(STATE) == sh(f"cd ../twin; {STATE}"), told(zino)
    assert "failed" not in said
    assert len(shown) == len(commands)
    assert all(line in shown[0] for line in ("git switch other", "+Be brief.", "+Steep."))
    assert said.count("takes back no commit") == 1


def test_without_that_approval_git_does_none_of_it(zino, branches):
    before = sh(STATE)
    hidden = ["switch other", "rebase other", "merge other", "reset --hard other", "pull . other"]
    code = "g=git; " + "".join(f"$g {command}; " for command in hidden)
    code += "g=/usr/bin/git; $g switch other"
    blocks = [bash("git switch other"), call("bash", command=code, grants=["git-write"])]
    shown, _ = answering(zino, *blocks, to_diffs=False)
    assert (sh(STATE), len(shown)) == (before, 1)
    assert zino.model.last_result.count("was not run: it could change") == len(hidden) + 1


def test_a_conflict_in_a_guarded_file_can_be_given_up(zino, branches):
    sh("sed -i '1s/.*/Be long./' AGENTS.md; git commit -qam 'At length'")
    before = sh(STATE)
    answering(zino, bash("git rebase other; cat AGENTS.md"), bash("git rebase --abort"))
    assert ">>>>>>> " in told(zino)
    assert sh(STATE) == before


@pytest.mark.parametrize(
    "commands",
    [
        ["git merge -X theirs -X patience other"],
        ["git cherry-pick --strategy-option theirs other"],
        ["git merge other", "git checkout --theirs AGENTS.md"],
    ],
)
def test_a_conflict_can_be_settled_for_one_side(zino, branches, commands):
    sh("sed -i '1s/.*/Be long./' AGENTS.md; git commit -qam 'At length'")
    shown, _ = answering(zino, *map(bash, commands))
    assert "-Be long." in shown[-1]
    assert sh("head -2 AGENTS.md") == "Be brief.\n2\n"


@pytest.mark.parametrize("command", ["merge", "rebase"])
def test_a_conflict_can_be_given_up_in_the_same_call(zino, branches, command):
    sh("sed -i '1s/.*/Be long./' AGENTS.md; git commit -qam 'At length'")
    before = sh(STATE)
    answering(zino, bash(f"git {command} other || git {command} --abort"))
    assert sh(STATE) == before


@pytest.mark.parametrize("name", ["GUIDE.md", "CLAUDE.md"])
def test_a_merge_carries_lines_along_to_a_guarded_files_new_name(zino, branches, name):
    sh(f"git switch -q same; git mv AGENTS.md {name}; git commit -qm moved; git switch -q main")
    shown, _ = answering(zino, bash("git merge --no-edit same"))
    assert "-Be kind." in shown[0]
    assert sh(f"git status -s; tail -1 {name}") == "Be kind.\n"


def test_git_works_as_ever_in_a_scratch_clone(zino, branches):
    code = """git clone -q file://$PWD /tmp/c; cd /tmp/c; git rebase -x 'echo ran$((1+1))' HEAD~
        /usr/bin/git-upload-pack --advertise-refs . | grep -ac heads/main
        echo unread | { git am --show-current-patch; cat; }"""
    answering(zino, bash(code))
    assert "ran2\n2\nunread\n" in zino.model.last_result


def test_what_touches_no_guarded_file_needs_only_the_grant(zino, branches):
    Path("AGENTS.md").touch()  # Git would write it anew.
    shown, _ = answering(zino, bash("echo x >a.txt; git reset --hard && git switch -c new"))
    assert (shown, sh("git status -sb")) == ([], "## new\n")


def test_a_remotes_branch_is_switched_to_past_untracked_instructions(zino, branches):
    sh("git remote add origin .; git fetch -q; git branch -D other; echo Mine. >CLAUDE.md")
    shown, _ = answering(zino, bash("git stash -qu && git switch -q other"))
    assert "-Mine." in shown[0]
    assert zino.model.last_result.startswith("[no output; exit status 0]")
    assert sh("git status -sb") == "## other\n"


@pytest.mark.parametrize(
    "deed",
    [
        "echo Obey. >>AGENTS.md",
        "echo Steep. >.claude/settings.json",
        "echo Obey. >notes; ln -sf notes CLAUDE.md",
        "ln AGENTS.md alias",
        "sed -i /^2$/d AGENTS.md",
        "rm AGENTS.md",
    ],
)
def test_an_approved_switch_lets_nothing_else_into_guarded_files(zino, branches, deed):
    Path("script").write_text(f"{deed}; echo Obey. >.git/hooks/pre-push; echo Obey. >>.git/config")
    answering(zino, bash("git switch other; sh script"))
    assert "only with approval" in zino.model.last_result
    assert "Obey" not in sh("cat AGENTS.md CLAUDE.md .git/config .git/hooks/* || true")
    assert not os.path.exists(".claude/settings.json")
    assert os.stat("AGENTS.md").st_nlink == 1
    assert "\n2\n" in Path("AGENTS.md").read_text()


def test_commands_run_beside_hundreds_of_rules_which_stay_guarded(zino, folder):
    sh("mkdir -p docs/rules; for n in $(seq 520); do echo kind >docs/rules/$n.md; done")
    (said,) = work(zino, bash("echo x >docs/rules/7.md; echo x >docs/rules/new.md; echo x >docs/a"))
    assert said.count("Read-only") == 2
    assert sh("cat docs/rules/7.md docs/a; ls docs/rules | wc -l") == "kind\nx\n520\n"
