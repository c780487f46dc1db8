"""--here, as an ordinary user whose home no service can enter."""

from support.model import bash, call


def test_here_edits_a_file_in_an_ordinary_users_folder(zino):
    def run(command):
        return zino.run(f"cd /home/alice/project && {command}", "alice").stdout

    zino.run("mkdir /home/alice/project", "alice")
    run("echo one >a.txt && echo kind >AGENTS.md")
    zino.model.script(
        call("edit", path="a.txt", old="one", new="two"),
        bash("cp a.txt b.txt; echo rude >AGENTS.md"),
        "Done.",
    )
    assert run("zino-cli --here -n 'Change it.'") == "Done."
    assert run("cat a.txt b.txt AGENTS.md") == "two\ntwo\nkind"
    assert run("stat -c %U a.txt b.txt") == "alice\nalice"
    assert "-one\n+two" in run("zino-cli diff --here")
    run("zino-cli undo --here")
    assert run("cat a.txt; LC_ALL=C ls -A") == "one\nAGENTS.md\na.txt"
    refused = zino.run("cd /home/alice && zino-cli --here -n Hi.", "alice", check=False)
    assert (refused.returncode, "home folder" in refused.stderr) == (2, True)
