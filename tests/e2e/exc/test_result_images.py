"""A tool's result carries images to the model, within bounds, and to nowhere else."""

import json
import shutil
import sqlite3
import threading
from contextlib import closing
from itertools import pairwise

import pytest

from support import mcp_server
from support.hosts import THERE, install, make_certificates, two_hosts
from support.model import Model, Say, bash, call
from support.sample_files import encoded, png, pngs_in
from support.zino import Zino, eventually

MB = 1_000_000
GONE = "Its images are no longer shown"
WIDE = {"context_tokens": 200_000}
PLAIN = {"memory": {"consolidate": False}, "limits": {"max_iterations": 60}}
FILTER = """#!/usr/bin/python3
import json, sys
told = json.load(sys.stdin)
path, result = told["call"]["arguments"]["path"], told["result"]
assert path != "crash"
text = "Private." if path == "private" else result["text"] + f" ({result['images']} checked)"
print(json.dumps({"text": text}))
"""


@pytest.fixture(scope="module")
def _zino(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server").resolve()
    program = shutil.copy(mcp_server.__file__, folder)
    (folder / "tools.json").write_text(json.dumps({"replay": "Gives a file's result."}))
    server = {"command": ["python3", "-IS", str(program)], "mounts": [str(folder)]}
    files = {"mcp/camera.yaml": json.dumps(server)}
    with Zino(Model(), files=files, model_settings=WIDE, **PLAIN).running() as zino:
        zino.op("mcp.list")
        zino.served = folder
        yield zino


@pytest.fixture
def zino(_zino):
    _zino.model.reset()
    return _zino


def read(*names):
    return "\n".join(call("read", path=str(name)) for name in names)


def put(zino, channel, files, state=None):
    """Into the channel's workspace."""
    zino.run_tool(bash(f"touch {channel}"), channel_id=channel)
    (mark,) = ((state or zino.state) / "exc/workspaces").rglob(f"*/{channel}")
    for name, data in files.items():
        (mark.parent / str(name)).write_bytes(data)
    zino.model.reset()
    return files


def turn(zino, channel, *replies, message="Look.", **fields):
    zino.model.script(*replies, "Done.")
    done = zino.ask(message, channel_id=channel, **fields)
    assert (done["type"], done.get("stop_reason")) == ("done", "answer"), done
    return pngs_in(zino.model.requests[-1])


def told(zino):
    return json.dumps(zino.model.messages)


def stored(zino, channel):
    zino.op("channel.list")  # It waits until the last turn is stored.
    query = "SELECT record FROM turns JOIN channels c ON c.id = channel WHERE name = ?"
    (path,) = (zino.state / "mem").glob("*.db")
    with closing(sqlite3.connect(path)) as db:
        return pngs_in([json.loads(record) for (record,) in db.execute(query, (channel,))])


def test_read_shows_an_image_whatever_its_name_and_the_next_turn_still_has_it(zino, channel):
    image = png(width=30, height=20)
    put(zino, channel, {"notes.txt": image})
    assert turn(zino, channel, read("notes.txt")) == [image]
    assert f"[PNG image, 30x20 pixels, {len(image)} bytes]" in told(zino)
    assert turn(zino, channel) == stored(zino, channel) == [image]


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (png(size=4 * MB), "over the limit of 3.75 MB; make a smaller copy"),
        (png(width=8001), "8001x1 pixels, over the limit of 8000 a side; make a smaller copy"),
        (png()[:-20], "damaged or incomplete"),
        (b"GIF89a is a format.\n", "GIF89a is a format."),
        (b"\0\1\2", "it is not text, nor a PNG"),
    ],
    ids=["heavy", "wide", "cut", "text", "binary"],
)
def test_what_no_provider_would_take_is_not_sent(zino, channel, data, said):
    put(zino, channel, {"a.png": data})
    assert turn(zino, channel, read("a.png")) == []
    assert said in told(zino)


@pytest.mark.parametrize(("size", "most", "changes"), [(MB, 5, 7), (0, 20, 1)])
def test_of_thirty_images_the_oldest_go_in_few_steps(zino, channel, size, most, changes):
    images = list(put(zino, channel, {n: png(n, size) for n in range(30)}).values())
    last = turn(zino, channel, *map(read, range(30)))
    shown = [pngs_in(request) for request in zino.model.requests]
    assert [each[-1] for each in shown[1:]] == images
    assert max(map(len, shown)) == most
    assert sum(new[:-1] != old for old, new in pairwise(shown)) == changes
    assert told(zino).count(GONE) == 30 - len(last)
    assert turn(zino, channel) == stored(zino, channel) == last


def test_of_many_at_once_the_first_are_shown_and_the_rest_can_be_asked_for(zino, channel):
    images = list(put(zino, channel, {n: png(n, MB) for n in range(30)}).values())
    assert turn(zino, channel, read(*range(30)), read(5, 6, 7))[-3:] == images[5:8]
    assert pngs_in(zino.model.requests[1]) == images[:5]
    assert told(zino).count("ask for the rest again") == 25


def test_earlier_turns_make_room_in_the_prompt_and_in_the_store(zino, channel):
    images = put(zino, channel, {n: png(n, 3 * MB) for n in range(3)})
    for name, image in images.items():
        assert turn(zino, channel, read(name)) == stored(zino, channel) == [image]


def test_so_they_do_in_a_shared_store(make_zino, postgres, channel):
    memory = {"store": "${ZINO_STORE}", "consolidate": False}
    zino = make_zino(env={"ZINO_STORE": postgres.database()}, memory=memory).start()
    for name in put(zino, channel, {n: png(n, 3 * MB) for n in range(2)}):
        turn(zino, channel, read(name))
    _, older, newer, _ = zino.op_events("channel.history", channel_id=channel)
    assert GONE in str(older)
    assert GONE not in str(newer)


def test_the_message_keeps_its_own_image(zino, channel):
    own, small = png(1, 4 * MB), png(2)
    put(zino, channel, {"large": png(3, 2 * MB), "small": small})
    sent = [{"media_type": "image/png", "data": encoded(own)}]
    assert turn(zino, channel, read("large", "small"), images=sent) == [own, small]
    assert "there is room for 1,249," in told(zino)


def test_a_small_window_keeps_the_newest(make_zino, channel):
    zino = make_zino(model_settings={"context_tokens": 12_000}, **PLAIN).start()
    images = list(put(zino, channel, {n: png(n) for n in range(12)}).values())
    replies = [*map(read, range(12)), read(*range(12)), "Done."]

    def reply(body):
        return replies.pop(0) if "You are ZINO" in str(body["messages"][0]) else "A summary."

    zino.model.default = reply
    assert zino.ask("Look.", channel_id=channel)["full_text"] == "Done."
    *singly, at_once = filter(None, map(pngs_in, zino.model.requests))
    assert [each[-1] for each in singly] == images
    assert max(map(len, singly)) < 7
    assert at_once == images[: len(at_once)]
    assert "the context window is too small" in told(zino)


def test_a_restart_takes_up_the_turn_with_the_same_images(make_zino, channel):
    zino, never = make_zino(model_settings=WIDE, **PLAIN).start(), threading.Event()
    put(zino, channel, {n: png(n, MB) for n in range(7)})
    zino.model.script(*map(read, range(7)), Say([never]), "Done.")
    with zino.connect() as connection:
        connection.send(message="Look.", channel_id=channel, request_id="once")
        eventually(lambda: len(zino.model.requests) == 8)
        zino.process.kill()
        zino.process.wait()
    never.set()
    done = zino.start().ask("Look.", channel_id=channel, request_id="once")
    assert done["full_text"] == "Done."
    before, after = map(pngs_in, zino.model.requests[-2:])
    assert len(before) == 3
    assert before == after == stored(zino, channel)


def test_no_output_holds_the_data(zino, channel):
    put(zino, channel, {"a": png()})
    zino.model.script(read("a"), "Done.")
    assert "iVBOR" not in str(zino.events("Look.", channel_id=channel))
    outputs = {}
    for words in ("history", "history --json", "export", "export --json", "export --format chat"):
        outputs[words] = zino.cli(*words.split(), channel).stdout
    outputs["context"] = zino.cli("context", "-c", channel).stdout
    for words, output in outputs.items():
        assert "[PNG image" in output, words
        assert "iVBOR" not in output, words
    assert "Images left out: 1" in outputs["export"]
    result = json.loads(outputs["history --json"])["turns"][-1]["steps"][-2]
    assert (result["images"], result["images_left_out"]) == ([], 1)
    assert json.loads(outputs["export --format chat"])["messages"][-1]["weight"] == 0


def test_forgetting_a_text_takes_the_images_of_its_turn(zino, channel):
    put(zino, channel, {"a": png()})
    turn(zino, channel, read("a"), message="Is xyzzy-plugh on it?")
    assert zino.cli("memory", "forget", "xyzzy-plugh").returncode == 0
    assert turn(zino, channel) == stored(zino, channel) == []


def test_a_filter_that_replaces_the_text_or_fails_withholds_the_image(make_zino, channel):
    zino = make_zino(model_settings=WIDE, **PLAIN)
    files = put(zino.start(), channel, {"open": png(1), "private": png(2), "crash": png(3)})
    zino.stop()
    zino.write("extensions/after-tool/10-filter", FILTER)
    (zino.folder / "extensions/after-tool/10-filter").chmod(0o755)
    assert turn(zino.start(), channel, read(*files)) == stored(zino, channel) == [files["open"]]
    assert "(1 checked)" in told(zino)
    assert told(zino).count("Its images are withheld") == 2


def test_an_image_in_a_lent_folder_is_shown(zino, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    (tmp_path / "project/a.png").write_bytes(image := png(size=3_700_000))
    zino.model.script(read("a.png"), "Done.")
    assert zino.cli("--here", "Look.").stdout == "Done.\n"
    assert pngs_in(zino.model.requests[-1]) == [image]


def test_an_image_on_another_host_is_shown(tmp_path, channel):
    for name in ("issued", "far"):
        (tmp_path / name).mkdir()
    issued, far = make_certificates(tmp_path / "issued"), tmp_path / "far"
    install(issued / "exc", far, "exc")
    with two_hosts() as (here, there), there.service("exc", 7464, far):
        zino = Zino(Model(listener=here.socket()), remote={"exc": f"{THERE}:7464"})
        install(issued / "daemon", zino.folder, "daemon")
        zino.command = [*here.enter, *zino.command]
        with zino.running():
            files = put(zino, channel, {"a": png(size=3_700_000)}, far / "state")
            assert turn(zino, channel, read("a")) == [files["a"]]


def test_an_mcp_tool_gives_images_and_a_bad_one_fails_nothing(zino, channel):
    def image(data, kind="image/png"):
        return {"type": "image", "mimeType": kind, "data": data}

    resource = {"uri": "file:///b.png", "blob": encoded(png(2))}
    content = [
        {"type": "text", "text": "The page:"},
        image(encoded(png(1)), "image/jpeg"),
        {"type": "resource", "resource": resource},
        image(f"data:image/png;base64,{encoded(png(3)).rstrip('=')}\n"),
        image("é, no base64"),
        image(7),
        image(encoded(b"<svg/>"), "image/svg+xml"),
        image(encoded(png(width=9000))),
        {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"},
    ]
    (zino.served / "mixed").write_text(json.dumps({"content": content}))
    assert turn(zino, channel, call("camera__replay", text="mixed")) == [png(1), png(2), png(3)]
    assert "data:image/jpeg" not in told(zino)
    (past,) = zino.op_events("channel.history", channel_id=channel)[:-1]
    result = next(step for step in past["steps"] if step["kind"] == "result")
    assert result["ok"]
    assert result["text"].count("its data is not base64") == 2
    for said in ("file:///b.png [PNG", "it is no PNG", "9000x1", "[not shown: audio audio/wav]"):
        assert said in result["text"]
