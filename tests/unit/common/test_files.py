import pytest

from zino_common import files


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path):
    with files.replacing(tmp_path / "f", 0o640) as file:
        file.write(b"old")
    with pytest.raises(KeyboardInterrupt), files.replacing(tmp_path / "f") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    (path,) = tmp_path.iterdir()
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"old", 0o640)
