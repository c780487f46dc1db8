"""The configuration at start and on a reload."""

import signal
import threading

from support.model import Say
from support.zino import eventually


def test_a_mistake_stops_the_start_with_its_file_key_and_fix(make_zino):
    zino = make_zino(files={"conf.d/limits.yaml": "limits:\n  tool_second: 5\n"})
    assert zino.launch().wait() == 78
    assert "limits.yaml:2: limits.tool_second: unknown key; did you mean 'tool_seconds'" in zino.log


def test_reloads_apply_whole_or_not_at_all_and_drop_no_turn(make_zino):
    zino, gate = make_zino(services=["rtr"], env={"NEW_KEY": "hush"}).start(), threading.Event()
    zino.model.script(Say(["Not", gate, " dropped."]))
    with zino.connect() as client:
        client.send(message="Hi.").until("chunk")
        for text, cause in [("limits: 3", "a.yaml:2: limits"), ("socket: b", "needs a restart")]:
            zino.write("conf.d/a.yaml", "models: {default: {model: refused}}\n" + text)
            assert cause in zino.op("config.reload")["message"]
            assert zino.op("status")["model"] == "scripted"

        zino.write("conf.d/a.yaml", "models: {default: {model: second}}")
        zino.process.send_signal(signal.SIGHUP)
        eventually(lambda: "reloaded" in zino.log)
        zino.ask("Hi.")
        assert zino.model.requests[-1]["model"] == "second"

        zino.write("conf.d/a.yaml", "models: {default: {api_key: '${NEW_KEY}'}}")
        zino.op("config.reload")
        assert zino.ask("Hi.")["type"] == "done"
        assert zino.model.headers[-1]["Authorization"] == "Bearer hush"
        gate.set()
        assert list(client)[-1]["full_text"] == "Not dropped."
