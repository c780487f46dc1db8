"""A lease through an outage of PostgreSQL."""

import threading

from support.model import Say
from support.zino import eventually


def test_a_renewal_that_failed_is_made_as_soon_as_the_database_is_back(make_zino, postgres):
    url, gate = postgres.database(), threading.Event()
    memory = {"store": "${ZINO_STORE}", "consolidate": False, "lease_seconds": 3600}
    zino = make_zino(env={"ZINO_STORE": url}, memory=memory, services=["rtr", "mem"]).start()
    zino.model.script(Say(["Half ", gate, "done."]))
    with zino.connect() as client:
        client.send(message="Go.", channel_id="long").until("chunk")
        before = postgres.sql(url, "SELECT expires FROM leases")
        postgres.stop()
        try:
            zino.op("config.reload")  # Which brings the next renewal forward.
            eventually(lambda: "cannot renew" in zino.log)
        finally:
            postgres.start()
        eventually(lambda: postgres.sql(url, "SELECT expires FROM leases") > before)
        gate.set()
        assert client.until("done", "error")[-1]["stored"]
