import pytest

from zino_common import files
from zino_common.config import variables, yamlfile
from zino_common.config.settings import Settings
from zino_common.config_file import loader
from zino_common.errors import ZinoError

MODEL = "models:\n  default:\n    model: café\n"


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **extras):
        (tmp_path / "conf.d").mkdir()
        for name, extra in extras.items():
            (tmp_path / f"conf.d/{name}.yaml").write_text(extra)
        (tmp_path / "zino.yaml").write_bytes(text.encode(encoding))
        return loader.load(tmp_path / "zino.yaml")

    return load


def test_the_shipped_file_gives_the_defaults():
    assert loader.load(files.shipped() / "zino.yaml") == Settings()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_loads_however_it_was_saved_and_with_empty_sections(load, encoding, newline):
    settings = load((MODEL + "limits:\n\t\nmemory:\n").replace("\n", newline), encoding)
    assert (settings.models["default"].model, settings.limits) == ("café", Settings().limits)


def test_pasted_no_break_spaces_count_as_spaces_outside_values(load):
    settings = load((MODEL + "    api_key: a b").replace(" ", "\xa0"))
    assert settings.models["default"].api_key == "a\xa0b"


def test_conf_d_is_merged_key_by_key_in_name_order(load):
    first = "limits: {tool_seconds: 1, max_iterations: 3}"
    settings = load(MODEL, b="limits: {tool_seconds: 2}\nmodels:", a=first, c="")
    assert (settings.limits.tool_seconds, settings.limits.max_iterations) == (2, 3)
    assert list(settings.models) == ["default"]


def test_a_mistake_in_conf_d_names_that_file(load):
    with pytest.raises(ZinoError, match=r"conf\.d/a\.yaml:1: limits\.tool_seconds"):
        load("limits: {tool_seconds: 1}", a="limits: {tool_seconds: soon}")


def test_variables_are_expanded_but_secrets_stay_references(load, monkeypatch):
    monkeypatch.setenv("N", "7")
    limits = "limits:\n  max_iterations: ${N:-1}\n  tool_seconds: ${ZINO_UNSET:-9}\n"
    settings = load(MODEL + "    api_key: ${N}\nmemory:\n  store: ${ZINO_UNSET}\n" + limits)
    assert (settings.limits.max_iterations, settings.limits.tool_seconds) == (7, 9)
    assert (settings.models["default"].api_key, settings.memory.store) == ("${N}", "${ZINO_UNSET}")


def test_a_secret_comes_from_credentials_before_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    monkeypatch.setenv("KEY", "exported")
    assert variables.secret("${KEY}", "api_key") == "exported"
    (tmp_path / "KEY").write_text("filed\n")
    assert variables.secret("${KEY}", "api_key") == "filed"


@pytest.mark.parametrize("key", ["123", "0123", "0x1f", "1_000", "12:30"])
def test_text_that_looks_like_a_number_keeps_its_spelling(load, key):
    assert load(f"{MODEL}    api_key: {key}").models["default"].api_key == key


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("modles: {}", "1: modles: unknown key; did you mean 'models'"),
        (MODEL + "    tool_mode: inlin", "4: models.default.tool_mode: .*did you mean 'inline'"),
        (MODEL + "    base_url: localhost:80", "4: models.default.base_url: must be an http://"),
        (MODEL + "    fallback: [spare]", "4: models.default.fallback: no model is named 'spare'"),
        ("models: {main: {model: m}}", "1: models: .*rename 'main'"),
        ("services: [mem]", "1: services: must include rtr"),
        ("socket: ${ZINO_UNSET}", "1: socket: ZINO_UNSET is not set"),
        ("socket: a\nsocket: b", "2: socket: is also set"),
        ("limits:\n\ttool_seconds: 1", "2: .*use spaces"),
        ("socket:a", " must hold `key: value`"),
        ("a: &a [*a]", " nested more than"),
    ],
)
def test_a_mistake_is_reported_with_its_place_and_a_fix(load, text, complaint):
    with pytest.raises(ZinoError, match=rf"zino\.yaml:{complaint}"):
        load(text)


def test_a_shipped_file_reads_the_same_from_anywhere(tmp_path):
    """Its own folder gets the faster parser."""
    shipped = list(files.shipped().rglob("*.yaml"))
    for path in shipped:
        ours, copied = yamlfile.read(path), yamlfile.parse(path.read_text(), tmp_path / "copy")
        assert (ours.data, list(ours.origins)) == (copied.data, list(copied.origins))
    assert len(shipped) > 20
