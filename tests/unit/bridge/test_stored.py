"""What the bridge reads from its disk."""

import json

import pytest

from zino_bridge.settings import Folders
from zino_bridge.state import StateFile
from zino_common.errors import ZinoError

VERSION_1 = {
    "version": 1,
    "cursor": "7",
    "people": {
        "12": {
            "account": "telegram:12",
            "user": "ann",
            "token": "zino_secret",
            "home": "12",
            "inbox": [
                {
                    "event": {"event_id": "1", "kind": "message", "chat": "12", "sender": "12"},
                    "time": 1,
                }
            ],
            "outgoing": [{"chat": "12", "key": "k", "blocks": [{"kind": "plain", "text": "Hi"}]}],
        }
    },
}


def test_version_1_opens_and_is_saved_for_its_owner_alone(tmp_path):
    (path := tmp_path / "telegram.json").write_text(json.dumps(VERSION_1))
    StateFile(path).save()
    ann = StateFile(path).state.people["12"]
    assert (ann.token, ann.inbox[0].event.event_id, ann.outgoing[0].key) == (
        "zino_secret",
        "1",
        "k",
    )
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (json.dumps(VERSION_1 | {"version": 2}), "newer"),
        (json.dumps(VERSION_1)[:-20], "move it away"),
        (json.dumps(VERSION_1 | {"people": "zino_secret"}), "move it away"),
    ],
)
def test_a_newer_or_damaged_state_is_refused_without_quoting_it(tmp_path, text, why):
    (path := tmp_path / "telegram.json").write_text(text)
    with pytest.raises(ZinoError, match=why) as refused:
        StateFile(path)
    assert "zino_secret" not in str(refused.value)


def test_it_stops_rather_than_go_on_unsaved(tmp_path):
    with pytest.raises(SystemExit, match="cannot write"):
        StateFile(tmp_path / "gone/telegram.json").save()


@pytest.fixture
def folders(tmp_path):
    for folder in ("bridge", "secrets/bridge"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "secrets/bridge/TELEGRAM_TOKEN").write_text("1:a\r\n", "utf-8-sig")
    return Folders(tmp_path, tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_open_however_they_were_saved(folders, encoding):
    text = '{\r\n"version": 1, "url": "http://127.0.0.1:1"\r\n}\r\n'
    (folders.config / "bridge/telegram.json").write_text(text, encoding)
    assert folders.open("telegram").converses


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("telegram", '{"ur": "http://127.0.0.1:1"}', "did you mean 'url'"),
        ("telegram", '{"url": ', "is not JSON"),
        ("telegram", '{"version": 2}', '"version": 1'),
        ("telegramm", "{}", "did you mean 'telegram'"),
    ],
)
def test_a_mistake_in_the_settings_is_named(folders, name, text, why):
    (folders.config / f"bridge/{name}.json").write_text(text)
    with pytest.raises(ZinoError, match=f"{name}.json.*{why}"):
        folders.open(name)
