import importlib
import json
from contextlib import nullcontext

import pytest

from support import CHECKOUT
from zino_cli import local_model
from zino_common.config.presets import presets
from zino_common.errors import ZinoError

SCRIPTS = CHECKOUT / "scripts"


@pytest.fixture
def model_choice(monkeypatch, tmp_path):
    """The module, on a machine that has no model of any kind."""
    monkeypatch.syspath_prepend(SCRIPTS)
    module = importlib.import_module("model_choice")
    keys = [preset.key_name for preset in presets().values() if preset.key_name]
    for variable in (*keys, "ZINO_CONFIG", "OLLAMA_HOST", "XDG_CACHE_HOME"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(module, "SYSTEM_CONFIG", tmp_path / "etc/zino.yaml")
    monkeypatch.setattr(local_model, "install", lambda *_: local_model.LocalModel("local", 8192))
    monkeypatch.setattr(local_model, "serving", lambda *_: nullcontext("http://127.0.0.1:1/v1"))
    return module


@pytest.fixture
def choose(model_choice, report):
    def run():
        with model_choice.first_model(report) as choice:
            return choice.models["default"]

    return run


@pytest.fixture
def ollama_with(serve, monkeypatch):
    def start(models):
        def respond(request):
            if request.path == "/api/tags":
                return 200, {"models": [{"name": name, **models[name]} for name in models]}
            return 200, models[json.loads(request.body)["model"]]

        monkeypatch.setenv("OLLAMA_HOST", serve(respond).removeprefix("http://"))

    return start


def configure(path, name):
    path.parent.mkdir(parents=True, exist_ok=True)
    model = {"provider": "openai", "base_url": "http://127.0.0.1:1/v1", "model": name}
    path.write_text(json.dumps({"models": {"default": {**model, "api_key": "${MY_KEY}"}}}))
    return path


def test_each_source_outranks_those_before_it(choose, ollama_with, monkeypatch, tmp_path):
    assert choose()["model"] == "local"
    ollama_with({"pulled": {"capabilities": ["completion"]}})
    assert choose()["model"] == "pulled"
    monkeypatch.setenv("GEMINI_API_KEY", "secret")
    assert choose()["api_key"] == "${GEMINI_API_KEY}"
    configure(tmp_path / "etc/zino.yaml", "system")
    assert choose()["model"] == "system"
    configure(tmp_path / ".config/zino/zino.yaml", "own")
    assert choose()["model"] == "own"
    monkeypatch.setenv("ZINO_CONFIG", str(configure(tmp_path / "named.yaml", "named")))
    assert choose()["model"] == "named"


def test_a_configured_key_stays_a_reference(choose, monkeypatch, tmp_path):
    monkeypatch.setenv("MY_KEY", "secret")
    configure(tmp_path / "etc/zino.yaml", "system")
    assert choose()["api_key"] == "${MY_KEY}"


def test_a_named_configuration_must_exist(choose, monkeypatch, tmp_path):
    monkeypatch.setenv("ZINO_CONFIG", str(tmp_path / "typo.yaml"))
    with pytest.raises(ZinoError, match=r"typo\.yaml"):
        choose()


def test_of_ollamas_models_a_local_tool_caller_is_preferred(choose, ollama_with):
    ollama_with(
        {
            "embedder": {"capabilities": ["embedding"]},
            "cloud": {"capabilities": ["completion", "tools"], "remote_host": "elsewhere"},
            "talker": {"capabilities": ["completion"]},
            "caller": {"capabilities": ["completion", "tools"], "parameters": "num_ctx   16384"},
        }
    )
    model = choose()
    assert (model["model"], model["provider"]) == ("caller", "ollama")


def sized(parameters, *capabilities):
    return {
        "capabilities": ["completion", *capabilities],
        "model_info": {"general.parameter_count": int(parameters)},
    }


def test_the_largest_tool_caller_beats_newer_and_larger_models(choose, ollama_with, report):
    ollama_with(
        {
            "newest": sized(3e9, "tools"),
            "unsized": {"capabilities": ["completion", "tools"], "model_info": None},
            "talker": sized(70e9),
            "best": sized(14e9, "tools"),
        }
    )
    assert choose()["model"] == "best"
    assert report == []


@pytest.mark.parametrize(("size", "words"), [(1.7e9, "makes things up"), (4e9, "three steps")])
def test_a_small_model_of_ollamas_comes_with_its_limits(choose, ollama_with, report, size, words):
    ollama_with({"little": sized(size, "tools")})
    choose()
    assert words in report[0]


def test_a_weak_local_model_comes_with_the_way_to_a_better(choose, monkeypatch, tmp_path, report):
    weak = local_model.LocalModel("smollm2-1.7b-instruct", 8192)
    monkeypatch.setattr(local_model, "install", lambda *_: weak)
    assert choose()["model"] == weak.name
    assert f"rm -r {tmp_path}/.cache/zino/model" in report[1]


def test_an_ollama_without_a_chat_model_is_passed_over(choose, ollama_with, report):
    ollama_with({"embedder": {"capabilities": ["embedding"]}})
    assert choose()["model"] == "local"
    assert "no chat model" in report[0]


def test_a_broken_ollama_is_passed_over(choose, serve, monkeypatch, report):
    monkeypatch.setenv("OLLAMA_HOST", serve(lambda _: (500, b"oops")))
    assert choose()["model"] == "local"
    assert "Passing over" in report[0]


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        (":8000", "http://127.0.0.1:8000"),
        ("box", "http://box:11434"),
        ("[::1]:8000", "http://[::1]:8000"),
        ("https://box/", "https://box"),
    ],
)
def test_ollama_host_may_leave_parts_out(model_choice, host, url):
    assert model_choice.ollama_url(host) == url
