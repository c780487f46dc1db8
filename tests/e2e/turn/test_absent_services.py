"""Absent is not down."""

import os
import signal

from support.model import bash
from support.zino import eventually
from zino_common.config.settings import SERVICES

FAIL_AT_START = """
import os, sys
if "zino_mem" in sys.orig_argv:
    os._exit(1)
"""


def test_each_optional_service_can_be_left_out(make_zino):
    zino = make_zino().start()

    def without(name):
        zino.configure(services=[other for other in SERVICES if other != name])
        assert zino.op("config.reload")["type"] == "done"
        states = {service["name"]: service["state"] for service in zino.op("status")["services"]}
        assert states[name] == "absent"
        done = zino.ask("Hi.", channel_id="c")
        assert (done["type"], done["stored"]) == ("done", name != "mem")
        return done

    without("sys")
    assert "system" not in [message["role"] for message in zino.model.messages]
    without("ctx")
    assert [message["role"] for message in zino.model.messages] == ["system", "user"]
    without("mem")
    assert "zino-mem" in zino.op("memory.search", query="Hi")["message"]
    for name in ("agr", "exc"):
        zino.model.script(bash("true"))
        assert without(name)["tool_calls"] == 0


def test_a_service_that_is_down_fails_the_turn_by_name_until_it_is_back(make_zino, tmp_path):
    zino = make_zino(services=["rtr", "mem"], env={"PYTHONPATH": str(tmp_path)}).start()
    (tmp_path / "sitecustomize.py").write_text(FAIL_AT_START)
    os.kill(zino.pid("mem"), signal.SIGKILL)
    eventually(lambda: zino.pid("mem") is None)
    error = zino.ask("Hi.", channel_id="c", request_id="r")
    assert error["code"] == "unavailable" and "zino-mem" in error["message"]
    assert zino.model.requests == []
    (tmp_path / "sitecustomize.py").unlink()
    assert zino.ask("Hi.", channel_id="c", request_id="r")["stored"] is True
