import pytest
import yaml

from zino_common import files
from zino_common.errors import ZinoError
from zino_exc.tools.definitions import load_executors, load_tools


def load(folder, kind, changes):
    (folder / kind).mkdir()
    shipped = yaml.safe_load((files.shipped() / kind / "bash.yaml").read_text())
    (folder / kind / "bash.yaml").write_text(yaml.safe_dump(shipped | changes))
    folders = [files.shipped(), folder]
    return load_tools(folders, load_executors(folders))


@pytest.mark.parametrize(
    ("kind", "changes", "key"),
    [
        ("tools", {"executor": "bsh"}, "executor"),
        ("tools", {"code": "script"}, "code"),
        ("tools", {"parameters": {"properties": {"command": True}}}, "code"),
        ("tools", {"parameters": {"type": "thing"}}, "parameters"),
        ("tools", {"secrets": {"TOKEN": "KEY"}}, "secrets"),
        (
            "tools",
            {"code": None, "command": ["sh", "-c", "{command}"], "secrets": {"A": "K"}},
            "secrets",
        ),
        ("tools", {"code": None, "command": ["{command}"]}, "command"),
        ("tools", {"code": None, "command": ["ls", "{comand}"]}, "command"),
        ("tools", {"code": None, "command": ["ls", "--of={command}"]}, "command"),
        ("tools", {"code": None, "builtin": "raed"}, "builtin"),
        ("tools", {"builtin": "read"}, "exactly one"),
        ("executors", {"network": "host"}, "network"),
        ("executors", {"interpreter": []}, "interpreter"),
        ("executors", {"sufix": ".sh"}, "sufix"),
        ("executors", {"validator": {"command": ["x"], "blocks_on": "("}}, "validator.blocks_on"),
    ],
)
def test_a_mistake_is_reported_with_its_file_and_key(tmp_path, kind, changes, key):
    with pytest.raises(ZinoError) as caught:
        load(tmp_path, kind, changes)
    assert key in caught.value.message.partition(str(tmp_path / kind / "bash.yaml"))[2]


def test_a_shipped_tool_can_be_turned_off(tmp_path):
    tools = load(tmp_path, "tools", {"enabled": False})
    assert "python" in tools
    assert "bash" not in tools
