"""--schema and --detach."""

import json

import pytest

SCHEMA = '{"type": "object",\r\n "required": ["n"], "properties": {"n": {"type": "integer"}}}'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_schema_leaves_only_json_on_stdout(zino, tmp_path, encoding):
    (schema := tmp_path / "s.json").write_bytes(SCHEMA.encode(encoding))
    zino.model.script('```json\n{"n": 3}\n```')
    done = zino.cli("--schema", str(schema), "Count.")
    assert (done.returncode, done.stdout) == (0, '{"n": 3}\n')


def test_an_answer_that_never_fits_fails(zino, tmp_path):
    (schema := tmp_path / "s.json").write_text(SCHEMA)
    zino.model.script(*(f"Perhaps {n}." for n in range(10)))
    done = zino.cli("--schema", str(schema), "Count.")
    assert (done.returncode, done.stdout) == (1, "")


@pytest.mark.parametrize("text", ["", "[]", '{"maximum": NaN}', "[" * 100_000], ids=len)
def test_a_bad_schema_file_is_named(zino, tmp_path, text):
    (schema := tmp_path / "s.json").write_text(text)
    done = zino.cli("--schema", str(schema), "Count.")
    assert (done.returncode, zino.model.requests) == (2, [])
    assert str(schema) in done.stderr


def test_a_detached_turn_gives_its_id(zino):
    zino.model.script("One.", "Two.")
    turn_id = zino.cli("--detach", "Hi.").stdout.removesuffix("\n")
    assert zino.op("turn.follow", turn_id=turn_id)["full_text"] == "One."
    turn_id = json.loads(zino.cli("--detach", "--json", "Hi.").stdout)["turn_id"]
    assert zino.op("turn.follow", turn_id=turn_id)["full_text"] == "Two."
