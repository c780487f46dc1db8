import gzip
import os

import pytest

from zino_common.errors import ZinoError
from zino_common.knowledge import documents
from zino_exc.parsing.program import parse

LOG = b"started\nfailed\n"
PACKED = gzip.compress(LOG)


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("log", "syslog /var/log/auth.log.1 error.log.2.gz SYSLOG.3.GZ messages-20260102 dmesg.0"),
        ("log", "app.log.2026-01-02 access_log error_log-20260102.gz Xorg.0.log.old mail.err"),
        ("csv", "a.csv.gz log.csv a.tsv.1"),
        ("docx", "a.DOCX a.docm a.docx.gz"),
        ("txt", "2026.txt notes-2.txt"),
    ],
)
def test_a_name_says_the_kind_beneath_rotation_and_gzip(kind, names):
    assert {documents.kind(name) for name in names.split()} == {kind}


@pytest.mark.parametrize(
    ("names", "reason"),
    [
        ("lastlog wtmp.1 catalog id_rsa ls.1.gz a.gz syslog/a", "not supported"),
        ("a.doc", "save it as docx"),
        ("a.xls a.ods", "save it as xlsx"),
        ("a.tar.gz a.zip syslog.1.xz", "unpack it"),
    ],
)
def test_other_names_are_refused_with_advice(names, reason):
    for name in names.split():
        with pytest.raises(ZinoError, match=reason):
            documents.kind(name)


def test_a_log_reads_the_same_packed_or_behind_nuls(tmp_path):
    with open(tmp_path / "syslog", "wb") as file:
        file.seek(documents.MAX_BYTES * 2)
        file.write(LOG)
    for data in (
        bytes(100_001) + LOG,
        documents.read(str(tmp_path / "syslog")),
        PACKED,
        gzip.compress(LOG[:8]) + gzip.compress(LOG[8:]),
        gzip.compress(bytes(1 << 20)) * 40 + PACKED,
    ):
        assert parse("log", data) == parse("txt", LOG)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (PACKED[:-9], "cut short"),
        (PACKED[:-8] + bytes(8), "damaged gzip"),
        (gzip.compress(b"a" * (1 << 20)) * 33, "unpacks to more than 32 MiB"),
        (gzip.compress(b""), "no text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_gzip_gives_its_reason(data, reason):
    with pytest.raises(ZinoError, match=reason):
        parse("log", data)


def test_words_lock_file_is_no_document(tmp_path):
    for name in ("plan.docx", "~$plan.docx"):
        (tmp_path / name).touch()
    assert list(map(os.path.basename, documents.under(str(tmp_path), print))) == ["plan.docx"]
