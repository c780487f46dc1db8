import pytest

from zino_host_tools.units import spelling


@pytest.mark.parametrize(
    ("word", "meant"),
    [("lisen", ["listen"]), ("litsen", ["listen"]), ("servr_nme", ["server_name"]), ("lsn", [])],
)
def test_a_short_word_is_known_through_one_slip_and_a_long_one_through_two(word, meant):
    assert spelling.nearest(word, ["listen", "server_name", "root"]) == meant


def test_a_programs_words_are_found_even_as_the_end_of_another(tmp_path):
    (tmp_path / "program").write_bytes(b"\x7fELF\0permitrootlogin\0proxy_listen\0")
    words = spelling.Vocabulary([f"{tmp_path}/*"], "")
    assert words.knows("listen") and words.knows("PermitRootLogin") and not words.knows("lisen")
    assert words.nearest("lisen") == ["listen"]
    assert words.nearest("PermitRotLogin")[0] == "PermitRootLogin"


def test_a_path_is_corrected_only_if_one_alone_is_near(tmp_path):
    for name in ("shop/html", "app-1.3/bin", "site1/x", "site2/x"):
        (tmp_path / name).mkdir(parents=True)
    assert spelling.existing_path(f"{tmp_path}/shpo/html") == f"{tmp_path}/shop/html"
    assert spelling.existing_path(f"{tmp_path}/app-0.9.1/bin") == f"{tmp_path}/app-1.3/bin"
    assert spelling.existing_path(f"{tmp_path}/site3/x") is None


@pytest.mark.parametrize(
    ("present", "missing", "is_meant"),
    [
        ("shop1", "shop2", False),
        ("shop", "shop-2", False),
        ("app.json", "app.env", False),
        ("app.yaml", "app.yml", True),
        ("mime.types", "mime.type", True),
        ("php8.2.sock", "php7.4.sock", True),
    ],
)
def test_another_of_a_kind_is_no_slip(tmp_path, present, missing, is_meant):
    (tmp_path / present).touch()
    assert bool(spelling.existing_path(f"{tmp_path}/{missing}")) == is_meant
