from types import SimpleNamespace

from zino_common import clock

DAY = 24 * 3600


def test_a_jump_is_believed_once_it_has_stood_for_a_day(monkeypatch):
    machine = SimpleNamespace(up=0, booted=1000)
    monkeypatch.setattr(clock, "uptime", lambda: machine.up)
    monkeypatch.setattr(clock, "time", SimpleNamespace(time=lambda: machine.booted + machine.up))
    monkeypatch.setattr(clock, "_boot_time", clock._BootTime())

    def doubt(booted, after):
        machine.booted, machine.up = booted, machine.up + after
        clock.booted()
        return clock.latest() - clock.earliest()

    assert doubt(1030, after=DAY) == 0
    assert doubt(9000, after=DAY) == doubt(9000, after=DAY - 1) == 8000
    assert doubt(0, after=DAY) == 1000  # Another jump starts the day anew.
    assert doubt(0, after=DAY + 1) == 0
    assert clock.latest() == machine.up
