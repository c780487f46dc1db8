import pytest

from zino_common import templates
from zino_common.errors import ZinoError
from zino_sys import skills


def test_an_unknown_variable_is_reported_with_its_line_and_a_fix(tmp_path):
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts" / "tools.md").write_text("Use:\n{{ tols }}")
    with pytest.raises(ZinoError, match=r"tools\.md:2: unknown variable 'tols'.*tools"):
        templates.load([tmp_path], "tools", ["tools"], compact=True)


def test_a_broken_skill_is_skipped_and_the_rest_are_listed(tmp_path, caplog):
    texts = {"bad": "No frontmatter.", "good": "\ufeff---\r\ndescription: Fine.\r\n---\r\n"}
    for name, text in texts.items():
        (tmp_path / "skills" / name).mkdir(parents=True)
        (tmp_path / "skills" / name / "SKILL.md").write_bytes(text.encode())
    assert skills.listing([tmp_path]) == "- good: Fine."
    assert "bad/SKILL.md" in caplog.text
