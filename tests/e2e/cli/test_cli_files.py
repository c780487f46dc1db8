"""Attachments, workspace files and undo, through zino-cli."""

import hashlib
import json
import os
import subprocess

import pytest

from support.model import bash, text_of

SEVERAL_PIECES = os.urandom(1_300_000)


def test_attachments_and_long_piped_input_arrive_unchanged(zino, tmp_path):
    files = {"data.bin": SEVERAL_PIECES, "empty": b"", "stdin.txt": b"a line\r\n" * 2000}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    zino.model.script(bash("cd attachments && sha256sum -- *"), "Done.")
    attach = ("--attach", tmp_path / "data.bin", "--attach", tmp_path / "empty")
    assert zino.cli(*attach, "Look.", stdin=files["stdin.txt"]).stdout == "Done.\n"
    for name, data in files.items():
        assert f"{hashlib.sha256(data).hexdigest()}  {name}" in zino.model.last_result


ROWS = ["café,price", *(f"row{n},{n}" for n in range(1, 5000))]
SAMPLE = ["[It has 5,000 lines; only the first 4 are shown. The rest is in the file.]", *ROWS[:4]]
ONE_LINE = "[It has 1 line; only the start is shown. The rest is in the file.]"


def sample_in(encoding):
    return [SAMPLE[0].replace(";", f", in {encoding};"), *SAMPLE[1:]]


INTRODUCED = {
    "trouble": (
        "\n".join([*ROWS[:-2], "row,ERROR: it failed", "row,ERROR again"]).encode(),
        [*SAMPLE, "[Among the others are:]", "row,ERROR: it failed"],
    ),
    "plain": (("\n".join(ROWS) + "\n").encode(), SAMPLE),
    "no-final-newline": ("\n".join(ROWS).encode(), SAMPLE),
    "crlf-bom": (("\r\n".join(ROWS) + "\r\n").encode("utf-8-sig"), SAMPLE),
    "cr": ("\r".join(ROWS).encode(), SAMPLE),
    "utf-16": (("\r\n".join(ROWS) + "\r\n").encode("utf-16"), sample_in("utf-16")),
    "cp1252": ("\n".join(ROWS).encode("cp1252"), sample_in("cp1252")),
    "huge-line": (("é" * 1_500_000).encode(), [ONE_LINE, "é" * 85 + "…"]),
    "short": ("\r\n".join(ROWS[:9]).encode("utf-16"), ROWS[:9]),
    "binary": (bytes(2000), []),
}


@pytest.mark.parametrize("name", INTRODUCED)
def test_an_attachment_is_introduced_by_its_size_and_a_few_lines(zino, tmp_path, name):
    data, lines = INTRODUCED[name]
    (tmp_path / name).write_bytes(data)
    assert zino.cli("--attach", tmp_path / name, "Look.").returncode == 0
    head = f"\n\n[Attached: /workspace/attachments/{name}, {len(data):,} bytes]"
    assert text_of(zino.model.messages[-1]).endswith("\n".join([head, *lines]))


def test_binary_input_is_attached_however_short(zino, channel):
    assert zino.cli("-c", channel, stdin=b"a\0b").returncode == 0
    assert zino.cli("files", "get", channel, "attachments/stdin.txt", "-").stdout == "a\0b"


def test_an_attachment_that_is_too_large_is_refused_before_connecting(zino, tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(256 * 1024 * 1024 + 1)
    done = zino.cli("--socket", "/nonexistent", "--attach", tmp_path / "huge", "Look.")
    assert done.returncode == 1
    assert "huge is over the limit of 256 MiB" in done.stderr


def test_without_workspaces_piped_input_joins_the_message(make_zino, tmp_path):
    zino = make_zino(services=["rtr"], model_settings={"context_tokens": 1_000_000}).start()
    assert zino.cli("Read:", stdin=b"a line\n" * 200_000).stdout == "OK.\n"
    assert zino.model.messages[-1]["content"].count("a line") == 200_000
    assert "limited to 2 MiB" in zino.cli("Read:", stdin=b"a line\n" * 400_000).stderr
    (tmp_path / "file").write_text("This must not be dropped in silence.")
    assert zino.cli("--attach", tmp_path / "file", "Read:", stdin=b"x" * 20_000).returncode == 1


@pytest.fixture
def files(zino, channel, tmp_path):
    zino.ask("Hello.", channel_id=channel)

    def run(action, *words, stdin=b""):
        command = zino.cli_command("files", action, channel, *words)
        return subprocess.run(command, input=stdin, capture_output=True, cwd=tmp_path)

    return run


def test_a_file_goes_in_is_listed_and_comes_out(zino, channel, files, tmp_path):
    (tmp_path / "local.bin").write_bytes(b"local")
    assert files("put", tmp_path / "local.bin").returncode == 0
    assert files("put", "deep/odd\nname", "-", stdin=SEVERAL_PIECES).returncode == 0
    assert rb"odd\nname" in files("list", "deep").stdout
    listed = json.loads(zino.cli("files", "-c", channel, "--json").stdout)["files"]
    assert any(file["path"].endswith("local.bin") and file["size"] == 5 for file in listed)
    assert files("get", "deep/odd\nname", "-").stdout == SEVERAL_PIECES
    assert files("get", "deep/odd\nname").returncode == 0
    assert (tmp_path / "odd\nname").read_bytes() == SEVERAL_PIECES


def test_get_replaces_a_file_only_when_forced_and_whole(files, tmp_path):
    mine = tmp_path / "notes"
    mine.write_text("mine")
    files("put", "notes", "-", stdin=b"theirs")
    assert b"--force" in files("get", "notes").stderr
    assert files("get", "absent", "notes", "--force").returncode == 1
    assert files("get", "absent").returncode == 1
    assert (os.listdir(tmp_path), mine.read_text()) == (["notes"], "mine")
    assert files("get", "notes", "--force").returncode == 0
    assert mine.read_text() == "theirs"


def test_diff_shows_what_a_turn_did_and_undo_reverts_it(zino, channel, files):
    files("put", "notes", "-", stdin=b"before\n")
    zino.run_tool(bash(r"printf 'after\033[2J\n' >notes"), channel_id=channel)
    shown = zino.cli("diff", channel).stdout
    assert "\n-before\n+after\\x1b[2J\n" in shown
    turn = shown.split()[1]
    assert "notes" in zino.cli("undo", "-c", channel, "--turn", turn).stdout
    assert files("get", "notes", "-").stdout == b"before\n"
