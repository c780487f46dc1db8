import sqlite3

import pytest

from zino_common import api
from zino_common.operation import Ticket
from zino_mem import bundles
from zino_mem.store import migrations


@pytest.fixture
def db():
    db = sqlite3.connect(":memory:")
    db.executescript("PRAGMA foreign_keys = ON;" + "".join(migrations()))
    yield db
    db.close()


def missing(db, user, *digests):
    ticket = Ticket("", user, "group:adm", "default", "incidents")
    return bundles.missing(db, ticket, api.Digests(list(digests))).bundles


def test_a_shared_channel_does_not_share_a_members_bundle(db):
    bundles.keep(db, "ann", "a", b"x")
    assert (missing(db, "ann", "a"), missing(db, "bob", "a")) == ([], ["a"])


def test_a_user_pushes_out_only_their_own_oldest(db):
    bundles.keep(db, "bob", "b", b"x")
    for number in range(bundles.MAX_USER_BUNDLES + 1):
        bundles.keep(db, "ann", str(number), b"x")
    assert (missing(db, "ann", "0", "1"), missing(db, "bob", "b")) == (["0"], [])
    (kept,) = db.execute("SELECT count(*) FROM bundle_contents").fetchone()
    assert kept == bundles.MAX_USER_BUNDLES + 1
