from zino_cli.local_model import installation


def test_a_containers_limit_counts_only_where_it_has_one(tmp_path, monkeypatch):
    limit = tmp_path / "memory.max"
    monkeypatch.setattr(installation, "CONTAINER_LIMIT", limit)
    whole = installation.memory_bytes()
    limit.write_text("max\n")
    assert installation.memory_bytes() == whole
    limit.write_text("1000000\n")
    assert installation.memory_bytes() == 1_000_000 < whole
