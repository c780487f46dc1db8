"""Services on another host."""

import contextlib
import json
import subprocess
import sys
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.hosts import THERE, install, make_certificates, two_hosts
from support.model import Model, bash
from support.zino import PATIENCE, Zino, alive, eventually
from zino_common.config.settings import Settings
from zino_common.service import shares

EXC = f"{THERE}:7464"


@pytest.fixture(scope="module")
def _site(tmp_path_factory):
    issued = make_certificates(tmp_path_factory.mktemp("issued"), "issue rtr", "issue sys")
    far = tmp_path_factory.mktemp("far")
    for name in ("exc", "rtr", "sys"):
        install(issued / name, far, name)
    with two_hosts() as (here, there), there.service("exc", 7464, far) as exc:
        zino = Zino(Model(listener=here.socket()), remote={"exc": EXC})
        install(issued / "daemon", zino.folder, "daemon")
        zino.command = [*here.enter, *zino.command]
        try:
            yield SimpleNamespace(
                zino=zino.start(), here=here, there=there, issued=issued, far=far, exc=exc
            )
        finally:
            zino.model.close()
            zino.remove()


@pytest.fixture
def site(_site):
    _site.zino.model.reset()
    return _site


def status(zino, name):
    return next(each for each in zino.op("status")["services"] if each["name"] == name)


def workers(service):
    return Path(f"/proc/{service.pid}/task/{service.pid}/children").read_text().split()


def running(*words):
    wanted = "".join(f"{word}\0" for word in words).encode()
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if path.read_bytes() == wanted:
                return int(path.parent.name)
    return None


def test_a_call_runs_on_the_other_host_and_its_files_stay_there(site, channel):
    zino = site.zino
    assert "300000" in zino.run_tool(bash("seq 300000 | tee counted"), channel_id=channel)
    assert list((site.far / "state/exc/workspaces").rglob("counted"))
    assert not (zino.state / "exc").exists()
    assert status(zino, "exc") == {
        "name": "exc",
        "state": "running",
        "pid": None,
        "problem": None,
        "address": EXC,
    }
    assert EXC in zino.cli("status").stdout
    details = {check["name"]: check["detail"] for check in zino.op("check")["checks"]}
    assert details["zino-exc"].endswith(f"answers at {EXC}")


def test_a_cut_link_ends_the_sandbox_and_the_turn_goes_on(site, channel):
    zino, seconds = site.zino, f"100.{uuid.uuid4().int % 10**9}"
    zino.model.script(bash(f"echo once >>tally; sleep {seconds}"), bash("cat tally"), "Done.")
    with zino.connect() as client:
        client.send(message="Do it.", channel_id=channel)
        sleeper = eventually(lambda: running("sleep", seconds))
        site.there.ip("link set cable down")
        try:
            eventually(lambda: not alive(sleeper) and not workers(site.exc))
            eventually(lambda: "zino-exc ended during the turn" in zino.log)
        finally:
            site.there.ip("link set cable up")
        assert client.until("done", "error")[-1].get("full_text") == "Done."
    assert "Outcome unknown: zino-exc" in json.dumps(zino.model.messages)
    assert zino.model.last_result.count("once") == 1
    assert "is cut" in (site.far / "exc.log").read_text()


def test_strangers_neither_end_the_service_nor_get_a_word_from_it(site, channel):
    site.zino.run_tool(bash("true"), channel_id=channel)
    before = workers(site.exc)
    with site.here.socket() as silent, site.here.socket() as plain:
        silent.connect((THERE, 7464))
        plain.connect((THERE, 7464))
        plain.settimeout(PATIENCE)
        plain.sendall(b'{"id": 1, "op": "health"}\n')
        assert b"version" not in plain.makefile("rb").read()
        assert "fine" in site.zino.run_tool(bash("echo fine"), channel_id=channel)
    assert workers(site.exc) == before


def test_a_reload_refuses_a_wrong_certificate_and_moves_a_service_with_its_own(site):
    zino = site.zino
    (site.far / "prompts").mkdir()
    (site.far / "prompts/personality.md").write_text("You live far away.")
    with site.there.service("sys", 7465, site.far):
        zino.configure(remote={"exc": EXC, "rtr": f"{THERE}:7465"})
        refusal = zino.op("config.reload")["message"]
        assert "zino-rtr: the certificate" in refusal and "it names 'zino-sys'" in refusal
        assert status(zino, "rtr")["address"] is None

        zino.configure(remote={"exc": EXC, "sys": f"{THERE}:7465"})
        assert zino.op("config.reload")["type"] == "done"
        assert zino.ask("Hi.")["type"] == "done"
        assert "You live far away." in zino.model.messages[0]["content"]

        zino.configure(remote={"exc": EXC})
        assert zino.op("config.reload")["type"] == "done"
    assert zino.ask("Hi.")["type"] == "done"
    assert "far away" not in zino.model.messages[0]["content"]


def test_a_daemon_starts_without_its_certificate_and_everything_says_what_is_missing(make_zino):
    zino = make_zino(services=["rtr", "agr", "exc"], remote={"exc": "127.0.0.1:7464"}).start()
    missing = f"cannot read {zino.folder}/secrets/tls/daemon/ca.pem"
    assert missing in zino.ask("Hi.")["message"]
    for command in (["status"], ["config", "check"], ["doctor"]):
        where = ["--config", zino.config] if command != ["status"] else []
        done = zino.cli(*command, *where)
        assert done.returncode == 1 and missing in done.stdout + done.stderr


def test_a_service_does_not_listen_without_its_certificate(tmp_path):
    command = [sys.executable, "-m", "zino_sys", "--listen=127.0.0.1:0", "--config-dir", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 78 and f"cannot read {tmp_path}/secrets/tls/sys/" in done.stderr


def test_a_remote_service_need_not_be_installed_here(monkeypatch):
    monkeypatch.setattr(shares, "is_installed", lambda name: name == "agr")
    assert shares.chosen(Settings(remote={"rtr": EXC, "exc": EXC})) == ["rtr", "agr", "exc"]


def test_nothing_on_one_host_loads_tls():
    code = "import sys, zino_daemon.__main__, zino_common.service.skeleton"
    code += "; print('ssl' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
