"""Plans at a real terminal, on the tests' own files."""

import pytest

from support.model import call
from support.screen import Screen


@pytest.fixture(autouse=True)
def _home(tmp_path, monkeypatch):
    for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(zino):
    opened = []
    yield (
        lambda *words, size=(24, 80): (
            opened.append(Screen(zino.cli_command(*words), size=size)) or opened[-1]
        )
    )
    for screen in opened:
        screen.close()


@pytest.fixture
def turn(zino, cli):
    def turn(tool, *words, **arguments):
        zino.model.script(call(tool, **arguments), "Done.")
        return cli(*words, "Do it.")

    return turn
