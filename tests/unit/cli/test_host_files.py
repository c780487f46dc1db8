import pytest

from zino_cli.admin import host_files
from zino_common.errors import ZinoError

USERS = ("look", "users")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ZINO_HOST_FOLDER", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("name", [c for c in host_files.choices() if c != host_files.APPROVERS])
def test_a_new_file_lists_none_of_the_examples_users(folder, name):
    draft, keys = host_files.of_example(name)
    assert draft.get((*keys, "users")) == [] and "switch it on" not in draft.new


@pytest.mark.parametrize(
    "text",
    [
        "look:\n  users: [bob]  # Ours.\n  paths: [/etc]\n",
        "look:\n  users:\n  - bob\n  # Ours.\n  paths:\n    - /etc\n",
        "\ufefflook:\r\n  users: bob  # Ours.\r\n  paths: [/etc]",
        "look: {paths: [/etc]}  # Ours.\n",
        "look:\n    paths: [/etc]  # Ours.\n",
    ],
)
def test_an_edit_keeps_what_root_has_written(folder, text):
    (folder / "look.yaml").write_bytes(text.encode())
    draft, _ = host_files.of_example("look")
    draft.put(USERS, ["bob", "@adm"])
    assert draft.data == {"look": {"users": ["bob", "@adm"], "paths": ["/etc"]}}
    assert "# Ours." in draft.new


def test_an_edit_that_would_change_more_is_refused(folder):
    (folder / "look.yaml").write_text("look:\n  users: &we [bob]\nany_plan:\n  users: *we\n")
    with pytest.raises(ZinoError, match="by hand"):
        host_files.of_example("look")[0].put(USERS, ["bob", "eve"])
