"""Which of a workspace's files go along with an answer."""

import pytest

from zino_bridge import workspace
from zino_common.api import FileEntry


@pytest.mark.parametrize(
    ("answer", "paths"),
    [
        ("![a](out/a%20b.png) [c](</workspace/c d.txt>)", ["out/a b.png", "c d.txt"]),
        ('[a](sandbox:/workspace/a "title") [b](./b)', ["a", "b"]),
        ("[a](https://example.org/a) [b](/etc/passwd) [c](#top) [d](mailto:x)", []),
        ("`calls[0](x)`\n```\nhandlers[name](request)\n```", []),
    ],
)
def test_links_lead_only_into_the_workspace(answer, paths):
    assert workspace.linked(answer) == paths


def test_a_file_that_is_only_named_must_be_the_turns_own_work():
    times = {"a.csv": 9, "old.csv": 1, "b.py": 9, "c": 9, "attachments/d.txt": 9, "e.txt": 9}
    entries = [FileEntry(path, "file", 1, modified) for path, modified in times.items()]
    answer = "From old.csv, attachments/d.txt and lib.py come /workspace/e.txt and a.csv."
    assert workspace.named(answer, entries, 5) == ["a.csv", "e.txt"]
