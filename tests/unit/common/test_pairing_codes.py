import pytest

from zino_common import clock
from zino_common.errors import ZinoError
from zino_common.policy import pairing_codes
from zino_common.policy.pairing_codes import PairingCodes


def test_a_code_ends_in_time_or_when_its_user_makes_another(monkeypatch):
    codes = PairingCodes()
    first, second, bobs = (codes.issue(user, None) for user in ("ann", "ann", "bob"))
    with pytest.raises(ZinoError, match="wrong, used or too old"):
        codes.redeem(first, "ntfy:a", None)
    assert codes.redeem(second.replace("0", "o").replace("1", "l"), "ntfy:a", None).user == "ann"
    later = clock.uptime() + pairing_codes.SECONDS
    monkeypatch.setattr(clock, "uptime", lambda: later)
    with pytest.raises(ZinoError, match="wrong, used or too old"):
        codes.redeem(bobs, "ntfy:b", None)


def test_many_accounts_together_have_only_so_many_guesses():
    codes = PairingCodes()
    code = codes.issue("ann", None)
    for number in range(pairing_codes.GUESSERS):
        with pytest.raises(ZinoError, match="is wrong"):
            codes.redeem("0000-0000-0000", f"ntfy:{number}", None)
    with pytest.raises(ZinoError, match="too many"):
        codes.redeem(code, "ntfy:a", None)
    assert codes.redeem(codes.issue("ann", None), "ntfy:a", None).user == "ann"
