import os

import pytest

from zino_exc.workspace import nofollow
from zino_exc.workspace.view import View


def test_a_link_that_is_swapped_in_after_resolving_is_not_followed(tmp_path):
    for folder in ("workspace/a", "private"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "private/f").write_text("key")
    view = View({"/workspace": tmp_path / "workspace"})
    path = view.outside(view.resolve("a/f"))
    path.parent.rmdir()
    path.parent.symlink_to(tmp_path / "private")
    with pytest.raises(NotADirectoryError):
        nofollow.open_file(path)
    with pytest.raises(NotADirectoryError), nofollow.replacing(path):
        pass
    assert [path for path, _ in nofollow.walk(tmp_path / "workspace")] == ["a"]
    assert os.listdir(tmp_path / "private") == ["f"]
