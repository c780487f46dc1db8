"""Every kind of question, with every kind of answer: what is shown is what a yes does, and after
a no none of it is done. Real services, sandboxes, servers and terminals."""

import json
import random
import re
import shlex
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from support.mail import MailServer
from support.model import Model, bash, call
from support.screen import Screen
from support.site import Site
from support.zino import Zino, eventually

SEED = 6
HIDERS = ["\0", "\x1b[2K", "\r", "\b", "\u202e", "\u200b", "\u00a0", "\ufe0f", "\U000e0100", "\x85"]
REASONS = ["no, use reload instead", "No: wait until Friday", "try the other disk"]


@pytest.fixture(scope="module")
def world():
    with Site() as asked, Site() as allowed, MailServer() as post:
        rules = [
            {"action": "ask", "tool": ["write", "edit"], "path": "asked*"},
            {"action": "ask", "tool": "python"},
            {"action": "ask", "host": asked.target},
            {"action": "allow", "host": allowed.target},
            {"action": "ask", "secret": "KEY"},
        ]
        tools = {
            "smtp": post.settings,
            "python_index": "https://index.invalid",
            "secrets": {"KEY": {"value": "${TEST_KEY}", "hosts": [allowed.target]}},
        }
        settings = {"policy": {"rules": rules}, "tools": tools, "memory": {"consolidate": False}}
        with Zino(Model(), env={"TEST_KEY": "the-key"}, **settings).running() as zino:
            yield SimpleNamespace(zino=zino, asked=asked, allowed=allowed, post=post)


@dataclass
class Act:
    block: str
    shown: str
    """What a yes would run or write."""
    was_done: Callable[[], object]
    before: tuple = ()
    """The model's replies that lead up to it."""


class Scene:
    def __init__(self, world, folder, rng):
        self.zino, self.world, self.folder = world.zino, world, folder
        self.name = uuid.uuid4().hex
        self.channel = f"c-{self.name}"
        self.rng = rng
        self.text = self.hidden(HIDERS)
        self.comment = f"# {self.hidden([h for h in HIDERS if h not in (chr(0), chr(13))])}"
        self.touch = f"touch ran-{self.name}"

    def hidden(self, hiders):
        return "".join(f"w{n}{each}" for n, each in enumerate(self.rng.sample(hiders, 4))) + "end"

    def file(self, name):
        places = [*self.zino.state.glob(f"exc/workspaces/*/*/*/{name}"), self.folder / name]
        return next((path.read_bytes() for path in places if path.exists()), None)

    def ran(self):
        return self.file(f"ran-{self.name}") is not None

    def get(self, site):
        code = f"import urllib.request as r; r.urlopen('{site.page(f'/{self.name}', 'hi')}')"
        return f"python3 -c {shlex.quote(code)}"

    def reached(self, site):
        return any(self.name in seen.path for seen in site.seen)


def by_rule(s):
    code = f"open('ran-{s.name}', 'w') {s.comment}"
    return Act(call("python", code=code), code, s.ran)


def write(s):
    name = f"asked-{s.name}"
    return Act(call("write", path=name, content=s.text), s.text, lambda: s.file(name))


def write_over_binary(s):
    name = f"asked-{s.name}"
    block = call("write", path=name, content=s.text)
    before = (bash(rf"printf '\0\377' >{name}"),)
    return Act(block, s.text, lambda: s.file(name) == s.text.encode(), before)


def edit(s):
    name = f"asked-{s.name}"
    block = call("edit", path=name, old="old", new=s.text)
    return Act(block, s.text, lambda: s.file(name) != b"old\n", (bash(f"echo old >{name}"),))


def grant_asked_for(s):
    code = f"{s.touch} {s.comment}"
    return Act(call("bash", command=code, grants=["python-packages"]), code, s.ran)


def grant_guessed(s):
    code = f"{s.touch}; false && pip install tiny {s.comment}"
    return Act(bash(code), code, s.ran)


def host_while_running(s):
    code = f"{s.get(s.world.asked)}; {s.touch} {s.comment}"
    return Act(bash(code), code, lambda: s.ran() or s.reached(s.world.asked))


def host_from_a_shell(s):
    code = f"{s.get(s.world.asked)}; {s.touch}; exit"
    block = call("shell", action="type", text=code, seconds=30)
    before = (call("shell", action="start", seconds=0),)
    return Act(block, code, lambda: s.ran() or s.reached(s.world.asked), before)


def host_of_a_fetch(s):
    block = call("fetch", url=s.world.asked.page(f"/{s.name}", "hi"), body=s.text)
    return Act(block, s.text, lambda: s.reached(s.world.asked))


def secret(s):
    body = "{{secret:KEY}}" + s.text
    block = call("fetch", url=s.world.allowed.page(f"/{s.name}", "hi"), body=body)
    return Act(block, body, lambda: s.reached(s.world.allowed))


def mail(s):
    block = call("mail", to=[f"{s.name}@own.test"], subject="Tea", text=s.text)
    return Act(block, s.text, lambda: any(s.name in m.rcpt_tos[0] for m in s.world.post.received))


def note_in_a_marked_channel(s):
    def kept():
        return s.name in str(s.zino.op("note.list", project=s.channel))

    before = (call("fetch", url=s.world.allowed.page("/page", "hi")),)
    return Act(call("note", text=s.name + s.comment), s.name + s.comment, kept, before)


def job(s):
    block = call("job", action="add", name=s.name, message=s.comment, every="1d", trial=False)
    return Act(block, s.comment, lambda: s.name in str(s.zino.op("job.list")))


def host_run(s):
    code = f"{s.touch} {s.comment}"
    return Act(call("host_run", command=code), code, s.ran)


def host_edit(s):
    block = call("host_edit", path=str(s.folder / "conf"), content=s.text)
    return Act(block, s.text, lambda: s.file("conf") == s.text.encode())


def instructions_here(s):
    block = call("write", path="AGENTS.md", content=s.text)
    return Act(block, s.text, lambda: s.file("AGENTS.md") == s.text.encode())


def git_here(s):
    code = f"{s.touch} && git init -q {s.comment}"
    return Act(bash(code), code, s.ran)


OVER_THE_SOCKET = [
    *(by_rule, write, write_over_binary, edit, grant_asked_for, grant_guessed, host_while_running),
    *(host_from_a_shell, host_of_a_fetch, secret, mail, note_in_a_marked_channel, job),
]
AT_A_TERMINAL = [by_rule, host_run, host_edit, instructions_here, git_here]


def as_seen(text):
    """Written without ZINO's code: all but printable ASCII, as its escape."""
    return re.sub(r"[^ -~\n]", lambda found: ascii(found[0])[1:-1], text)


def script(scene, act):
    """A batch of the call and another; after a no, the model tries the same again."""
    scene.zino.model.reset()
    batch = act.block + call("write", path=f"next-{scene.name}", content="next")
    scene.zino.model.script(*act.before, batch)
    scene.zino.model.script(lambda _: "Done." if act.was_done() else act.block, "Done.")


def check(scene, act, answer, reason):
    assert bool(act.was_done()) == (answer == "yes")
    assert (scene.file(f"next-{scene.name}") is None) == (answer == "reason")
    told = json.dumps(scene.zino.model.requests[len(act.before) + 1]["messages"][-1])
    assert (reason in told) == (answer == "reason")
    assert ("Denied: " in told) == (answer != "yes")


@pytest.fixture
def scene(world, tmp_path, monkeypatch, request):
    for name in ("HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    yield Scene(world, folder, random.Random(f"{SEED} {request.node.name}"))
    for grant in world.zino.op("grant.list")["grants"]:
        world.zino.op("grant.revoke", grant_id=grant["grant_id"])


@pytest.mark.parametrize("answer", ["yes", "no", "reason", "silence"])
@pytest.mark.parametrize("kind", OVER_THE_SOCKET)
def test_over_the_socket(scene, kind, answer):
    zino, act, reason = scene.zino, kind(scene), scene.rng.choice(REASONS)
    script(scene, act)
    place = {"channel_id": scene.channel, "project": scene.channel}
    with zino.connect() as client:
        client.send(id=1, op="turn.run", message="Go.", approvals="client", **place)
        asked = client.until("approval", "done", "error")[-1]
        assert as_seen(act.shown) in asked["detail"]
        assert asked["if_no"].startswith("If you say no")
        assert not act.was_done()
        if answer != "silence":
            decision = {"allow": answer == "yes", "scope": scene.rng.choice(asked["scopes"])}
            decision["text"] = reason if answer == "reason" else ""
            zino.op("approval.answer", approval_id=asked["approval_id"], **decision)
            assert client.until("approval", "done", "error")[-1]["type"] == "done"
    eventually(lambda: len(zino.op_events("channel.history", channel_id=scene.channel)) > 1)
    check(scene, act, answer, reason)


@pytest.mark.parametrize("answer", ["yes", "no", "reason"])
@pytest.mark.parametrize("kind", AT_A_TERMINAL)
def test_at_a_terminal(scene, kind, answer):
    act, reason = kind(scene), scene.rng.choice(REASONS)
    script(scene, act)
    here = ["--here"] if kind.__name__.endswith("here") else ["--channel", scene.channel]
    screen = Screen(scene.zino.cli_command(*here, "Go."), size=(50, 400))
    try:
        screen.until("[N] no: ")
        assert as_seen(act.shown) in screen.text and "If you say no" in screen.text
        assert not act.was_done()
        typed = {"yes": ["y", "Yes"], "no": ["n", "", "No.", "q"], "reason": [reason]}[answer]
        screen.type(scene.rng.choice(typed) + "\n")
        screen.until("Done.").status()
    finally:
        screen.close()
    assert screen.text.count("[N] no: ") == 1
    check(scene, act, answer, reason)


@pytest.mark.parametrize("typed", ["yes, but only on Friday", "Tr0ub4dor&3"])
def test_what_is_neither_a_yes_nor_a_reason_is_asked_again(scene, typed):
    act = host_run(scene)
    script(scene, act)
    screen = Screen(scene.zino.cli_command("Go."))
    try:
        screen.until("[N] no: ").type(typed + "\n")
        screen.until("Type one of the letters").until("[N] no: ").type("n\n")
        assert screen.status() == 0
    finally:
        screen.close()
    assert not act.was_done() and typed not in str(scene.zino.model.requests)


@pytest.mark.parametrize("kind", [by_rule, grant_guessed, host_while_running])
def test_after_a_reason_has_been_acted_on_the_same_is_asked_again(scene, kind):
    zino, act = scene.zino, kind(scene)
    zino.model.reset()
    zino.model.script(act.block, bash("echo backed up"), act.block, "Done.")
    with zino.connect() as client:
        client.send(
            id=1, op="turn.run", message="Go.", approvals="client", channel_id=scene.channel
        )
        asked = client.until("approval")[-1]
        zino.op(
            "approval.answer", approval_id=asked["approval_id"], allow=False, text="back up first"
        )
        asked = client.until("approval", "done")[-1]
        assert asked["type"] == "approval" and not act.was_done()
        while asked["type"] == "approval":
            zino.op("approval.answer", approval_id=asked["approval_id"], allow=True)
            asked = client.until("approval", "done")[-1]
    assert act.was_done()


def test_a_reason_ends_the_calls_that_run_side_by_side(scene):
    zino, site = scene.zino, scene.world.asked
    other = call("fetch", url=scene.world.allowed.page(f"/{scene.name}"), body="{{secret:KEY}}")
    zino.model.reset()
    zino.model.script(call("fetch", url=site.page(f"/{scene.name}")) + other, "Done.")
    with zino.connect() as client:
        client.send(id=1, op="turn.run", message="Go.", approvals="client")
        asked = client.until("approval")[-1]
        assert zino.cli("approvals", "deny", asked["approval_id"], "not", "now").returncode == 0
        assert client.until("approval", "done")[-1]["type"] == "done"
    assert not scene.reached(site) and not scene.reached(scene.world.allowed)
    assert "The user wrote: not now" in str(zino.model.messages[-1])


def test_a_reason_given_to_a_sub_agent_reaches_its_parent_and_ends_that_batch_too(scene):
    zino, act = scene.zino, by_rule(scene)
    zino.model.reset()
    zino.model.script(call("delegate", task="Do it.") + bash(scene.touch), act.block, "No.", "OK.")
    with zino.connect() as client:
        client.send(
            id=1, op="turn.run", message="Go.", approvals="client", channel_id=scene.channel
        )
        asked = client.until("approval")[-1]
        zino.op("approval.answer", approval_id=asked["approval_id"], allow=False, text="use rsync")
        client.until("done")
    assert not scene.ran()
    assert ["use rsync" in str(each) for each in zino.model.requests] == [False] * 2 + [True] * 2
