import pytest

from zino_common import files


@pytest.mark.parametrize("name", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_text_is_read_however_it_was_saved(name):
    assert files.decode_text("un café".encode(name)) == "un café"


def test_a_sample_that_ends_inside_a_character_is_utf_8():
    assert files.encoding(("a" * (files.SAMPLE_BYTES - 1) + "é").encode()[:-1]) == "utf-8"


@pytest.mark.parametrize("name", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_a_mark_is_binary_unless_it_is_known_to_be_text(name):
    data = "два слова\n".encode(name)
    assert files.is_binary(data)
    assert files.decode_text(data, files.unmarked_utf16(data)) == "два слова\n"


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path):
    with files.replacing(tmp_path / "f", 0o640) as file:
        file.write(b"old")
    with pytest.raises(KeyboardInterrupt), files.replacing(tmp_path / "f") as file:
        file.write(b"new")
        raise KeyboardInterrupt
    (path,) = tmp_path.iterdir()
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"old", 0o640)
