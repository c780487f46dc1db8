from zino_cli.admin import diagnoses, on_failure


def test_only_the_newest_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(diagnoses, "KEPT", 3)
    store = diagnoses.Diagnoses(str(tmp_path))
    for number in range(11):
        store.begin(f"u{number}.service", 60, 100)
    assert [diagnosis.number for diagnosis in store.all()] == [9, 10, 11]


def test_the_longest_names_of_units_get_channels_of_their_own():
    channels = {on_failure.channel("x" * 240 + end) for end in ("a.service", "b.service")}
    assert len(channels) == 2 and max(map(len, channels)) <= 200
