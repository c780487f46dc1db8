"""The REST routes, against a real daemon."""

import json
import random
import threading
from urllib.parse import quote

import pytest

from support.model import Say, bash, text_of
from support.rest import Rest
from support.zino import eventually


def ok(response):
    assert response.is_success, response.text
    return response.json()


def start(rest, **fields):
    return (
        "/v1/turns/" + ok(rest.http.post("/v1/turns", json={"message": "Go.", **fields}))["turn_id"]
    )


def until(events, kind):
    return next(event for event in events if event["type"] == kind)


def finish(rest, turn):
    with rest.events(f"{turn}/events") as events:
        return list(events)[-1]


def test_events_resume_after_the_last_id(rest, model, channel):
    held = threading.Event()
    model.script(Say(["First.", held, " Second."]))
    turn = start(rest, channel_id=channel)
    with rest.events(f"{turn}/events") as events:
        seen = until(events, "chunk")
    assert [each["channel_id"] for each in ok(rest.http.get("/v1/turns"))["turns"]] == [channel]
    # With nothing to send, only a keep-alive opens this stream.
    with rest.events(f"{turn}/events", **{"Last-Event-ID": seen["id"]}) as events:
        held.set()
        *later, done = events
    assert seen["delta"] + "".join(event["delta"] for event in later) == done["full_text"]
    assert done["full_text"] == "First. Second."
    assert rest.http.get(f"{turn}/events", headers={"Last-Event-ID": done["id"]}).status_code == 204
    assert rest.http.get("/v1/turns/none/events").status_code == 404


def test_a_turn_is_steered_and_stopped(rest, model, channel):
    held = threading.Event()
    model.script(Say(["Thinking.", held]))
    turn = start(rest, channel_id=channel)
    with rest.events(f"{turn}/events") as events:
        until(events, "chunk")
        assert turn.endswith(
            ok(rest.http.post(f"{turn}/steer", json={"text": "Hurry."}))["turn_id"]
        )
        ok(rest.http.post(f"{turn}/cancel"))
        assert until(events, "done")["stop_reason"] == "cancelled"
    held.set()


def test_an_approval_waits_for_its_answer(rest, model, channel):
    model.script(bash("echo allowed"), "Done.")
    turn = start(
        rest, channel_id=channel, approvals="wait", rules=[{"action": "ask", "tool": ["bash"]}]
    )
    with rest.events(f"{turn}/events") as events:
        asked = until(events, "approval")["approval_id"]
        assert ok(rest.http.get("/v1/approvals"))["approvals"][0]["approval_id"] == asked
        ok(rest.http.post(f"/v1/approvals/{asked}", json={"allow": True}))
        assert "allowed" in until(events, "tool_done")["output"]
        until(events, "done")


def test_a_channel_of_any_name_is_read_renamed_forked_and_deleted(rest, channel):
    name = f"a/b {{c}} %41 é?{channel}"
    path = f"/v1/channels/{quote(name, safe='')}"
    finish(rest, start(rest, channel_id=name, message="About quokkas."))
    turns = ok(rest.http.get(f"{path}/history?limit=5&from_start=true"))["turns"]
    assert [turn["message"] for turn in turns] == ["About quokkas."]
    assert ok(rest.http.get("/v1/search?query=quokkas"))["turns"][0]["channel_id"] == name
    assert "tokens_after" in ok(rest.http.post(f"{path}/compact", json={}))
    ok(rest.http.post(f"{path}/rename", json={"to": channel}))
    ok(rest.http.post(f"/v1/channels/{channel}/fork", json={"to": f"fork-{channel}"}))
    ok(rest.http.delete(f"/v1/channels/{channel}"))
    names = [each["channel_id"] for each in ok(rest.http.get("/v1/channels"))["channels"]]
    assert [each for each in names if channel in each] == [f"fork-{channel}"]


def test_a_file_goes_in_and_comes_out_whole(rest, channel):
    content, path = random.Random(1).randbytes(3_000_000), f"/v1/channels/{channel}/file"
    assert ok(rest.http.put(f"{path}?path=a/b.bin", content=content))["size"] == len(content)
    assert rest.http.get(f"{path}?path=a/b.bin").content == content
    ok(rest.http.put(f"{path}?path=empty"))
    assert rest.http.get(f"{path}?path=empty").content == b""
    assert rest.http.get(f"{path}?path=none").status_code == 404
    assert rest.http.put(f"{path}?path=../out", content=content).is_client_error


@pytest.mark.parametrize(
    ("name", "shown"), [("a.html", False), ('b";\r\n.svg', False), ("c.PNG", True)]
)
def test_a_download_never_runs_as_a_page(rest, channel, name, shown):
    path, query = f"/v1/channels/{channel}/file", {"path": name}
    ok(rest.http.put(path, params=query, content=b"<script>alert(1)</script>"))
    headers = rest.http.get(path, params=query).headers
    assert headers["Content-Type"] == ("image/png" if shown else "application/octet-stream")
    assert headers["Content-Disposition"].startswith("inline" if shown else "attachment")
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert "sandbox" in headers["Content-Security-Policy"]


@pytest.mark.parametrize("files", [1, 2, 3])
def test_a_turn_starts_only_with_all_its_attachments(rest, model, channel, files):
    turn = {"message": "Read.", "channel_id": channel, "attachments": ["a.txt", "b.txt"]}
    parts = [("file", ("x", f"content {number}")) for number in range(files)]
    sent = rest.http.post("/v1/turns", files=[("turn", (None, json.dumps(turn))), *parts])
    if files == 2:
        finish(rest, f"/v1/turns/{ok(sent)['turn_id']}")
        assert "b.txt, 9 bytes]\ncontent 1" in text_of(model.messages[-1])
    else:
        assert (sent.status_code, ok(rest.http.get("/v1/turns"))["turns"]) == (400, [])


def test_memories_notes_and_documents_are_kept_and_removed(rest, channel):
    http, project = rest.http, {"project": channel}
    saved = ok(http.post("/v1/memories", params=project, json={"text": "Tea at four."}))
    ok(http.put("/v1/knowledge", params={**project, "name": "t.md"}, content="Tea is a drink."))
    found = ok(http.get("/v1/memories/search", params={**project, "query": "tea"}))["results"]
    assert {"fact", "knowledge"} <= {each["kind"] for each in found}
    assert (
        ok(http.delete("/v1/memories", params={**project, "ids": saved["memory_id"]}))["memories"]
        == 1
    )
    assert ok(http.post("/v1/notes", json={**project, "text": "007"}))["notes"] == ["007"]
    assert ok(http.delete("/v1/notes", params={**project, "text": "007"}))["notes"] == []


def test_grants_and_preferences_are_kept(rest):
    grant = ok(rest.http.post("/v1/grants", json={"kind": "host", "subject": "a.example"}))
    ok(rest.http.delete(f"/v1/grants/{grant['grant_id']}"))
    assert ok(rest.http.get("/v1/grants"))["grants"] == []
    ok(rest.http.put("/v1/preferences", json={"temperature": 0.5}))
    assert ok(rest.http.get("/v1/preferences"))["temperature"] == 0.5


def test_a_webhook_starts_a_job_with_outside_input_and_can_do_no_more(rest, model, channel):
    definition = {"message": "Review this.", "channel": channel}
    ok(rest.http.post("/v1/jobs", json={"name": "review", "definition": definition}))
    with rest.client(rest.new_token(scopes=["hooks"])) as hooks:
        started = hooks.post("/v1/hooks/review?trial=true", content=b"caf\xe9 pushed")
        assert (started.status_code, set(started.json())) == (202, {"run_id", "outcome"})
        assert hooks.get("/v1/jobs/review/runs").status_code == 403
        assert hooks.post("/v1/hooks/review", content=b"x" * 256_001).status_code == 413
    runs = lambda: ok(rest.http.get("/v1/jobs/review/runs"))["runs"]  # noqa: E731
    eventually(lambda: runs()[0]["outcome"] == "ok")
    assert runs()[0]["trigger"] == "demand"
    assert "café pushed" in text_of(model.messages[-1])
    channels = ok(rest.http.get("/v1/channels"))["channels"]
    assert next(each for each in channels if each["channel_id"] == channel)["marked"]


def test_a_login_and_a_stream_outlive_a_restart_of_the_daemon(make_zino, channel):
    zino, held = make_zino().start(), threading.Event()
    zino.model.script(Say(["Before.", held]), "After.")
    with Rest(zino) as rest:
        turn = start(rest, channel_id=channel)
        with rest.events(f"{turn}/events") as events:
            seen = until(events, "chunk")
            zino.stop()
            assert list(events) == []
        held.set()
        assert rest.http.get("/v1/status").json()["error"]["code"] == "daemon_unreachable"
        with rest.events(f"{turn}/events", Accept="text/event-stream") as events:
            assert list(events) == []
        zino.start()
        with rest.events(f"{turn}/events", **{"Last-Event-ID": seen["id"]}) as events:
            assert until(events, "done")["full_text"] == "After."
