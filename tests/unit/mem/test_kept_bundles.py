from zino_common import api
from zino_common.wire.operation import Ticket
from zino_mem import bundles


def missing(do, user, *digests):
    ticket = Ticket("", user, "group:adm", "default", "incidents")
    return do(bundles.missing, ticket, api.Digests(list(digests))).bundles


def test_a_shared_channel_does_not_share_a_members_bundle(do):
    do(bundles.keep, "ann", "a", b"x")
    assert (missing(do, "ann", "a"), missing(do, "bob", "a")) == ([], ["a"])


def test_a_user_pushes_out_only_their_own_oldest(do):
    do(bundles.keep, "bob", "b", b"x")
    for number in range(bundles.MAX_USER_BUNDLES + 1):
        do(bundles.keep, "ann", str(number), b"x")
    assert (missing(do, "ann", "0", "1"), missing(do, "bob", "b")) == (["0"], [])
    (kept,) = do(lambda db: db.execute("SELECT count(*) FROM bundle_contents").fetchone())
    assert kept == bundles.MAX_USER_BUNDLES + 1
