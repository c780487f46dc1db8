"""zino-rest as its package installs it, with real accounts."""

import json
import re
import shlex

import pytest

from support.model import bash
from support.zino import eventually

URL = "http://127.0.0.1:8470"
ON_SOCKET = """
import socket, sys
with socket.socket(socket.AF_UNIX) as s:
    s.connect("/run/zino/daemon.sock")
    s.sendall(sys.argv[1].encode() + b"\\n")
    print(s.makefile().readline())
"""


@pytest.fixture(scope="module")
def host(boot, installed):
    with boot(installed) as system:
        system.set_up()
        assert system.run("dpkg --status zino-rest", check=False).returncode == 1
        system.apt("install curl zino-rest")
        yield system


def token_of(host, user, name):
    return host.run(f"zino-cli token create {name}", user).stdout


def http(host, token, path, body=None, header="Accept: */*"):
    """The status and the body, for one who is not in the group zino."""
    words = ["curl", "-sS", "-w", "\n%{http_code}", "-H", header, URL + path]
    words += ["-H", f"Authorization: Bearer {token}"] if token else []
    words += ["--json", json.dumps(body)] if body else []
    text, _, status = host.run(shlex.join(words), "outsider").stdout.rpartition("\n")
    return int(status), text


def get(host, token, path):
    status, text = http(host, token, path)
    assert status == 200, text
    return json.loads(text)


def say(host, token, text, channel, **more):
    body = {"model": "default", "messages": [{"role": "user", "content": text}], **more}
    status, text = http(host, token, "/v1/chat/completions", body, f"X-Zino-Channel: {channel}")
    assert status == 200, text
    return text


def test_two_users_are_kept_apart(host):
    alice, bob = token_of(host, "alice", "apart"), token_of(host, "bob", "apart")
    host.model.script(bash("echo $((6 * 7)) >sum"), "Noted.", "Hello.")
    assert "Noted." in say(host, alice, "My word is walrus.", "diary")
    assert say(host, bob, "Hi.", "diary", stream=True).strip().endswith("data: [DONE]")
    assert "walrus" not in str(host.model.messages)
    assert [get(host, token, "/v1/status")["user"] for token in (alice, bob)] == ["alice", "bob"]
    for path in ("/v1/channels/diary/history", "/v1/search?query=walrus"):
        assert "walrus" in str(get(host, alice, path))
        assert "walrus" not in str(get(host, bob, path))
    assert http(host, alice, "/v1/channels/diary/file?path=sum") == (200, "42\n")
    assert http(host, bob, "/v1/channels/diary/file?path=sum")[0] == 404
    assert http(host, None, "/v1/channels")[0] == 401


def test_roots_token_sees_no_other_user(host):
    host.configure(channels={"team": {"group": "alice"}})
    host.run("systemctl reload zino-daemon")
    host.ask("The team's word is narwhal.", channel="team")
    made = {"name": "hers", "definition": {"message": "Look."}}
    assert http(host, token_of(host, "alice", "jobs"), "/v1/jobs", made)[0] == 200
    assert "narwhal" in host.run("zino-cli history team").stdout
    assert "hers" in host.run("zino-cli jobs").stdout

    root = token_of(host, "root", "web")
    assert get(host, root, "/v1/channels")["channels"] == []
    assert get(host, root, "/v1/jobs")["jobs"] == []
    assert get(host, root, "/v1/usage?by=user")["rows"] == []
    assert "team" not in http(host, root, "/v1/channels?user=alice")[1]
    say(host, root, "What is the word?", "team")
    assert "narwhal" not in str(host.model.messages)
    made["definition"] = {"message": "From a job.", "channel": "team"}
    assert http(host, root, "/v1/jobs", made)[0] == 200
    assert http(host, root, "/v1/jobs/hers/runs", {"wait": True})[0] == 200
    assert "From a job." in str(host.model.messages)
    assert "narwhal" not in str(host.model.messages)

    own = {"id": 1, "op": "job.add", "name": "own", "definition": made["definition"]}
    host.run(shlex.join(["python3", "-c", ON_SOCKET, json.dumps(own)]))
    assert http(host, root, "/v1/jobs/own/runs", {"input": "The word?"})[0] == 200
    assert "The word?" in str(host.model.messages)
    assert "narwhal" not in str(host.model.messages)
    host.run("zino-cli jobs run -n own")
    assert "narwhal" in str(host.model.messages)


@pytest.mark.parametrize(
    "message",
    [{"message": "Hi."}, {"id": 1, "op": "status"}, {"id": 1, "op": "token.create", "name": "x"}],
)
def test_its_account_alone_gets_nothing(host, message):
    command = shlex.join(["python3", "-c", ON_SOCKET, json.dumps(message)])
    assert json.loads(host.run(command, "zino-rest").stdout)["code"] == "unauthorized"


def test_the_page_and_its_libraries_are_served(host):
    status, page = http(host, None, "/")
    assert status == 200
    for path in re.findall(r'(?:src|href)="/?(static/[^"]+)"', page):
        assert http(host, None, f"/{path}")[0] == 200, path
    for name, word in {"marked": "marked", "purify": "DOMPurify", "highlight": "hljs"}.items():
        assert word in http(host, None, f"/static/lib/{name}.js")[1]


def test_the_unit_is_hardened_and_documented(host):
    report = host.run("systemd-analyze security --offline=true zino-rest.service").stdout
    assert float(re.search(r"Overall exposure level .*: ([\d.]+)", report)[1]) <= 1.3
    done = host.run("systemd-analyze verify --man=no /lib/systemd/system/zino-rest.service")
    assert done.stdout + done.stderr == ""
    host.run("ls /usr/share/man/man8/zino-rest.8.gz")


def test_a_token_ends_when_its_user_leaves_the_group(host):
    host.run("systemd-sysusers -", stdin="u carol 1500 - / /bin/sh\nm carol zino\n")
    token = token_of(host, "carol", "web")
    assert get(host, token, "/v1/status")["user"] == "carol"
    host.run(r"sed -i -E '/^zino:/{s/,carol\b//;s/:carol,/:/}' /etc/group")
    eventually(lambda: http(host, token, "/v1/status")[0] == 401)


def test_its_address_can_be_changed_and_removal_stops_it(host):
    drop_in = '[Service]\nEnvironment="OPTIONS=--listen 127.0.0.1:8471"\n'
    host.write("/etc/systemd/system/zino-rest.service.d/override.conf", drop_in)
    host.run("systemctl daemon-reload && systemctl restart zino-rest")
    host.run("curl -sSf http://127.0.0.1:8471/openapi.json")
    host.apt("remove zino-rest")
    assert "zino-rest.service" not in host.units("active,failed")
    host.run("rm -r /etc/systemd/system/zino-rest.service.d")
    host.apt("install zino-rest")
    assert http(host, None, "/")[0] == 200
