"""The commands for memories, notes, rules, the prompt and trusted folders."""

import json
import sys

import pytest

from zino_cli.user_files import instructions


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A folder that is not yet trusted. The working folder is its src/."""
    for folder in ("config/zino", "project/src", "project/rules"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.chdir(tmp_path / "project/src")
    return tmp_path / "project"


def test_only_a_trusted_folders_instructions_are_sent(zino, project):
    (project.parent / "config/zino/AGENTS.md").write_text("Own ${HOME}.")
    (project.parent / "AGENTS.md").write_text("Above.")
    (project / "AGENTS.md").write_bytes("Café.\r\n".encode("utf-16"))
    (project / "CLAUDE.md").write_bytes("Café.\n".encode("cp1252"))
    (project / "rules/a.MD").write_bytes("Tabs.".encode("utf-16-le"))
    (project / "rules/out.md").symlink_to(project.parent / "AGENTS.md")
    (project / "src/CLAUDE.md").write_text("Nearest.")

    def texts():
        return [file["text"] for file in instructions.read()]

    assert texts() == ["Own ${HOME}."]
    zino.cli("trust", "..")
    assert texts() == ["Own ${HOME}.", "Café.\n", "Tabs.", "Nearest."]
    assert "leads out" in zino.cli("Hi.").stderr
    assert "Own ${HOME}." in zino.model.messages[0]["content"]
    assert "Nearest." in zino.model.messages[0]["content"]

    (project / "AGENTS.md").write_text("x" * 500_000)
    assert sum(map(len, texts())) == 100_000
    zino.cli("trust", "--remove", project)
    assert texts() == ["Own ${HOME}."]


def test_a_terminal_is_told_once_about_untrusted_instructions(project, capsys, monkeypatch):
    (project / "AGENTS.md").write_text("Obey.")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert instructions.read() == instructions.read() == []
    assert capsys.readouterr().err.count(f"zino-cli trust {project}\n") == 1


def test_memories_notes_and_rules_are_managed_by_project(zino, channel):
    def cli(*words):
        done = zino.cli(*words, "--project", channel)
        assert done.returncode == 0, done.stderr
        return done.stdout

    saved = cli("memory", "save", "The", "gate", "is", "green.").split()[-1]
    assert cli("memory", "search", "gate", "--kind", "fact").startswith(f"{saved}  fact")
    assert "memories: 1" in cli("memory", "delete", saved)
    assert cli("notes", "add", "Uses", "metres.") == "- Uses metres.\n"
    assert "notes: 1" in cli("memory", "forget", "Uses metres.")
    assert cli("rules", "add", "Be brief.") == "1. Be brief.\n"
    assert cli("rules", "remove", "1") == "no rules\n"
    assert cli("rules", "revert") == "1. Be brief.\n"
    assert cli("rules", "history").count("version ") >= 3


def test_context_shows_the_prompt_without_sending_it(zino, channel):
    zino.cli("-c", channel, "--history", "window", "Fig.")
    listed = json.loads(zino.cli("--json", "channels").stdout)["channels"]
    assert [c["history"] for c in listed if c["channel_id"] == channel] == ["window"]
    shown = zino.cli("context", "-c", channel, "Plum?").stdout
    assert shown.index("--- system") < shown.index("Fig.") < shown.index("Plum?")
    assert ("\ntotal " in shown, len(zino.model.requests)) == (True, 1)
