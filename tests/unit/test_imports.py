import runpy

import pytest

from support import CHECKOUT

crossings = runpy.run_path(str(CHECKOUT / "scripts" / "check_imports.py"))["crossings"]


def test_no_service_imports_another():
    assert list(crossings(CHECKOUT)) == []


@pytest.mark.parametrize("line", ["import zino_b.x", "def f():\n    from zino_b import x"])
def test_a_crossing_is_caught(tmp_path, line):
    package = tmp_path / "zino-a" / "zino_a"
    package.mkdir(parents=True)
    (package / "m.py").write_text(f"import zino_a, zino_common\n{line}")
    assert list(crossings(tmp_path)) == ["zino-a/zino_a/m.py imports zino_b"]
