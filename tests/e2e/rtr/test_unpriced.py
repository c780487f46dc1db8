"""An unknown price is said, and never taken for zero."""

import json
import sqlite3
from contextlib import closing

import pytest

from support.model import bash
from support.routes import refusal

PRICES = {"input": 1000, "output": 2000}
ONE_CALL = pytest.approx(0.025)


@pytest.fixture
def start(make_zino):
    """Takes each alias's settings. All are served by one scripted server."""

    def started(**models):
        zino = make_zino(services=["rtr", "agr", "sys"])
        configure(zino, **models)
        return zino.start()

    return started


def configure(zino, **models):
    usual = {"provider": "openai", "base_url": zino.model.url, "api_key": "k", "retries": 0}
    zino.configure(models={alias: usual | model for alias, model in models.items()})


def cost(usage):
    return usage["cost"], usage["unpriced_calls"]


def notes(zino):
    checks = zino.op("check")["checks"]
    return {check["name"]: check for check in checks if check["name"].startswith("price ")}


def test_a_sum_says_what_it_leaves_out(start):
    zino = start(
        default={"model": "dear", "prices": PRICES},
        vague={"model": "vague"},
        free={"model": "gratis", "prices": {"input": 0, "output": 0}},
    )
    assert cost(zino.ask("Hi.")["usage"]) == (ONE_CALL, 0)
    assert cost(zino.op("turn.run", message="Hi.", model="free")["usage"]) == (0, 0)
    assert "price" not in zino.cli("usage").stdout
    for _ in range(2):
        assert cost(zino.op("turn.run", message="Hi.", model="vague")["usage"]) == (None, 1)
    report = zino.op("usage.report")
    assert (cost(report["total"]), report["unpriced_models"]) == ((ONE_CALL, 2), ["vague"])
    _, dear, free, vague, total, advice = zino.cli("usage", "--by", "model").stdout.splitlines()
    assert [line.split()[5:] for line in (dear, free, vague, total)] == [
        ["0.0250"],
        ["-"],
        ["unknown"],
        ["at", "least", "0.0250"],
    ]
    assert "Calls to vague had" in advice and "`prices`" in advice
    assert zino.log.count("has no known price") == 1


def test_a_turn_that_falls_back_to_an_unpriced_model_says_so(start):
    zino = start(
        default={"model": "dear", "prices": PRICES, "fallback": ["vague"]}, vague={"model": "vague"}
    )
    zino.model.script(bash("true"), refusal("Down.", 503), "Done.")
    usage = zino.ask("Hi.")["usage"]
    assert usage["cost"] > 0 and usage["unpriced_calls"] == 1


@pytest.mark.parametrize("prices", [[None, PRICES], [PRICES, None]], ids=["set", "removed"])
def test_a_price_that_changes_within_a_day_hides_no_call(start, prices):
    zino = start(default={"model": "vague"})
    for each in prices * 2:
        configure(zino, default={"model": "vague", "prices": each})
        assert zino.op("config.reload")["type"] == "done"
        zino.ask("Hi.")
    zino.stop()
    report = zino.start().op("usage.report", by=["model"])
    [row] = report["rows"]
    assert (row["model"], row["calls"], cost(row)) == ("vague", 4, (pytest.approx(0.05), 2))
    assert report["unpriced_models"] == ["vague"]


def test_rows_of_the_first_release_count_as_unpriced(start):
    zino = start(default={"model": "vague", "prices": PRICES})
    zino.ask("Hi.")
    zino.stop()
    with closing(sqlite3.connect(next(zino.state.rglob("journal.db")))) as db, db:
        db.execute("UPDATE spending SET cost = NULL, calls = 3")
        db.executescript("DROP TABLE owner_rules; DROP TABLE audit_end; DROP TABLE proposals")
        db.executescript("DROP TABLE outbox; DROP TABLE lost_reports; DROP TABLE steers")
        db.executescript("DROP TABLE applications; DROP TABLE renames")
        for (trigger,) in db.execute(
            "SELECT name FROM sqlite_master WHERE type = 'trigger'"
        ).fetchall():
            db.execute(f"DROP TRIGGER {trigger}")
        db.execute("ALTER TABLE outcomes DROP project")
        db.executescript("ALTER TABLE spending DROP unpriced_calls; PRAGMA user_version = 3")
    zino.start().ask("Hi.")
    assert cost(zino.op("usage.report")["total"]) == (ONE_CALL, 3)


def test_doctor_notes_an_unpriced_model_and_passes(make_zino):
    zino = make_zino()
    configure(zino, default={"model": "vague"}, dear={"model": "dear", "prices": PRICES})
    zino.config.chmod(0o600)  # It holds a key.
    done = zino.start().cli("doctor", "--json", "--config", str(zino.config))
    [note] = [c for c in json.loads(done.stdout)["checks"] if c["name"].startswith("price ")]
    assert (done.returncode, note["name"], note["ok"]) == (0, "price default", True)
    assert all(word in note["detail"] for word in ("vague", "turn_cost", "day_cost", "token"))
    assert "models.default.prices" in note["fix"]


def test_a_local_model_needs_no_price(start):
    zino = start(default={"model": "own", "provider": "llama.cpp"})
    assert cost(zino.ask("Hi.")["usage"]) == (0, 0)
    assert cost(zino.op("turn.run", message="Hi.", model="llama.cpp/other")["usage"]) == (0, 0)
    table = zino.cli("usage").stdout
    assert "unknown" not in table and "price" not in table
    assert notes(zino) == {}
    assert "price" not in zino.log
