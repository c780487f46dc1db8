import pytest

from zino_common.config import templates
from zino_common.errors import ZinoError


def test_an_unknown_variable_is_reported_with_its_line_and_a_fix(tmp_path):
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts" / "tools.md").write_text("Use:\n{{ tols }}")
    with pytest.raises(ZinoError, match=r"tools\.md:2: unknown variable 'tols'.*tools"):
        templates.load([tmp_path], "tools", ["tools"], compact=True)
