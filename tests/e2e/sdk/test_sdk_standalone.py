"""A private ZINO: where its key goes, and what it leaves."""

import asyncio
import contextlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.model import Model, bash, call
from support.zino import eventually
from zino_sdk import Agent, Client, Standalone, Unavailable

KEY = "sk-private-" + os.urandom(8).hex()
SMALL = {"services": ["rtr"]}


@pytest.fixture
def model():
    with contextlib.closing(Model()) as model:
        yield model


def processes_with(text, part):
    found = []
    for path in Path("/proc").glob(f"[0-9]*/{part}"):
        with contextlib.suppress(OSError):
            found += [path] if text.encode() in path.read_bytes() else []
    return found


def test_the_key_is_on_no_disk_or_command_line_and_nothing_is_left(model, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", "/nonexistent")
    model.script(bash("mkdir -p a/b && chmod 0 a && echo made"), "Done.")
    agent = Agent(channel="c")
    with Standalone(base_url=model.url, model="scripted", api_key=KEY) as zino:
        assert agent.run_full("Go.").tool_calls[0].output == "made"
        folder = Path(zino.socket).parent
        files = [Path(top, name) for top, _, names in os.walk(folder) for name in names]
        assert not any(KEY.encode() in path.read_bytes() for path in files if path.is_file())
        assert processes_with(KEY, "environ") and not processes_with(KEY, "cmdline")
    assert model.headers[0]["Authorization"] == f"Bearer {KEY}"
    assert not folder.exists() and not processes_with(KEY, "environ")
    assert Client().socket != zino.socket


def test_a_killed_program_leaves_nothing(model):
    code = (
        "import sys, zino_sdk\n"
        f"with zino_sdk.Standalone(settings={SMALL}) as zino:\n"
        "    print(zino.socket, flush=True); sys.stdin.read()"
    )
    env = os.environ | {"LLM_BASE_URL": model.url, "LLM_MODEL": "m", "LLM_API_KEY": KEY}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], env=env, text=True, **pipes) as program:
        socket = Path(program.stdout.readline().strip())
        assert socket.is_socket()
        program.kill()
    eventually(lambda: not socket.parent.exists() and not processes_with(KEY, "environ"))


def test_an_env_file_from_windows_and_a_daemon_that_goes_in_mid_turn(model, tmp_path):
    lines = (
        f"# mine\nexport OPENAI_BASE_URL={model.url}\nLLM_MODEL = m # it\nOPENAI_API_KEY='a$b'\n"
    )
    (tmp_path / ".env").write_text(lines, encoding="utf-16", newline="\r\n")

    async def main():
        settings = {"services": ["rtr", "agr", "sys"]}
        async with Standalone(env_file=tmp_path / ".env", settings=settings), Client() as client:

            async def crash():
                os.kill((await client.call("status"))["pid"], 9)
                await asyncio.Event().wait()

            with pytest.raises(Unavailable, match="closed the connection"):
                await Agent(tools=[crash]).arun("Go.")

    model.script(call("crash"))
    asyncio.run(main())
    assert (model.requests[0]["model"], model.headers[0]["Authorization"]) == ("m", "Bearer a$b")


def test_the_environments_key_goes_to_no_server_that_the_program_names(model, monkeypatch):
    monkeypatch.setenv("LLM_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with Standalone(base_url=model.url, model="m", settings=SMALL):
        Agent().run("Hi.")
    assert KEY not in str(model.headers)


def test_mistakes_are_named(tmp_path):
    (tmp_path / "bad").write_text(f"LLM_MODEL=m\n\nLLM_API_KEY: {KEY}\n")
    with pytest.raises(Unavailable, match=r"bad, line 3: must be NAME=value$"):
        Standalone(env_file=tmp_path / "bad")
    with pytest.raises(Unavailable, match="cannot read"):
        Standalone(env_file=tmp_path / "absent")
    with pytest.raises(Unavailable, match="LLM_MODEL"):
        Standalone(api_key=KEY, provider="openai")
    with pytest.raises(ValueError, match="written to disk"):
        Standalone(model="m", settings={"models": {"other": {"api_key": KEY}}})
    zino = Standalone(base_url="not a URL", model="m")
    with pytest.raises(Unavailable, match="base_url: must be an http") as caught, zino:
        pass
    assert caught.value.code == "config" and not Path(zino.socket).parent.exists()
