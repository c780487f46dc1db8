from pathlib import Path

import pytest

from zino_common.config import yamlfile
from zino_common.errors import ZinoError
from zino_exc.mcp import definitions


@pytest.mark.parametrize(
    ("value", "loaded"), [("false", []), ('"false"', []), ("'False'", []), ('"true"', ["a"])]
)
def test_a_server_is_switched_off_with_or_without_quotes(tmp_path, value, loaded):
    (tmp_path / "a.yaml").write_text(f"command: [server]\nenabled: {value}\n")
    assert list(definitions.load([tmp_path / "a.yaml"])) == loaded


def test_a_markdown_fence_is_named():
    with pytest.raises(ZinoError, match=r"a\.yaml:1: .*remove the lines with ```"):
        yamlfile.parse("```yaml\na: 1\n```\n", Path("a.yaml"))


def test_a_file_in_an_encoding_that_cannot_be_told_is_refused(tmp_path):
    (tmp_path / "a.yaml").write_bytes("a: 設定、\n".encode("cp932"))
    with pytest.raises(ZinoError, match=r"a\.yaml: it is not text in UTF-8") as refusal:
        yamlfile.read(tmp_path / "a.yaml")
    assert refusal.value.code == "config"
