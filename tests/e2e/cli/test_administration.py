"""`config`, `doctor` and completion. What needs root and systemd is in tests/packaging."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import CHECKOUT
from support.model import Refuse

COMPLETION = CHECKOUT / "zino-cli/zino-cli.bash"


def doctor(zino):
    done = zino.cli("doctor", "--json", "--config", str(zino.config))
    return done.returncode, {check["name"]: check for check in json.loads(done.stdout)["checks"]}


def test_config_show_gives_each_value_with_its_origin_and_no_secret(make_zino):
    extra = """models:
  default: {api_key: sk-literal}
  other: {model: m, api_key: "${KEY:-sk-fallback}", base_url: "http://me:sk-in-url@127.0.0.1/v1"}
"""
    zino = make_zino(files={"conf.d/a.yaml": extra})
    for flags in ([], ["--json"]):
        shown = zino.cli("config", "show", "--config", str(zino.config), *flags).stdout
        assert "sk-" not in shown
    settings = {setting["key"]: setting for setting in json.loads(shown)["settings"]}
    assert settings["models.other.api_key"]["value"] == "${KEY:-(hidden)}"
    assert settings["models.default.api_key"]["origin"].endswith("conf.d/a.yaml:2")
    assert settings["limits.max_iterations"] == {
        "key": "limits.max_iterations",
        "value": 100,
        "origin": "default",
    }


def test_config_check_needs_no_daemon_and_names_the_mistake(make_zino):
    zino = make_zino(model_settings={"api_key": "sk-literal"})
    good = zino.cli("config", "check", "--config", str(zino.config))
    assert good.returncode == 0
    assert "models.default.api_key holds a secret" in good.stderr
    zino.write("conf.d/a.yaml", "limits:\n  tool_second: 5\n")
    bad = zino.cli("config", "check", "--config", str(zino.config))
    assert bad.returncode == 1
    assert "a.yaml:2: limits.tool_second: unknown key; did you mean 'tool_seconds'?" in bad.stderr


def test_doctor_tries_every_part_of_a_sound_installation(zino):
    status, checks = doctor(zino)
    assert status == 0
    assert {"socket", "zino-mem", "sandbox", "bash validator", "model default"} <= checks.keys()


def test_doctor_gives_a_fix_for_a_refused_key(zino):
    zino.model.default = Refuse(401, {"error": {"message": "Incorrect API key"}})
    status, checks = doctor(zino)
    assert status == 1
    assert [name for name, check in checks.items() if not check["ok"]] == ["model default"]
    assert "Incorrect API key" in checks["model default"]["detail"]
    assert "zino-cli setup" in checks["model default"]["fix"]


def test_doctor_works_without_the_daemon(make_zino):
    status, checks = doctor(make_zino())
    assert status == 1
    assert [name for name, check in checks.items() if not check["ok"]] == ["socket"]
    assert "--standalone" in checks["socket"]["fix"]
    assert checks["sandbox"]["ok"]


def test_a_secret_given_as_an_argument_is_refused_and_not_repeated(zino):
    done = zino.cli("secret", "set", "KEY", "sk-oops")
    assert done.returncode == 2
    assert "sk-oops" not in done.stderr


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["his"], ["history"]),
        (["--json", "doc"], ["doctor"]),
        (["config", ""], ["check", "show", "reload"]),
        (["secret", "set", "--for", "r"], ["rtr"]),
        (["history", "--li"], ["--limit"]),
        (["--channel", "odd"], [r"odd\ \$\(name\)"]),
    ],
)
def test_completion(zino, words, offered):
    zino.ask("Hello.", channel_id="odd $(name)")
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _zino_cli
                printf '%s\\n' "${COMPREPLY[@]}" """
    program = Path(sys.executable).with_name("zino-cli")
    command = ["bash", "-c", script, COMPLETION, program, *words]
    env = os.environ | {"ZINO_SOCKET": str(zino.socket)}
    assert subprocess.check_output(command, env=env, text=True).splitlines() == offered
