"""What of `zino-cli setup` needs no systemd."""

import os

from zino_cli.commands import setup


def test_the_test_message_has_a_channel_that_no_other_host_has(zino):
    assert setup._test(str(zino.socket)) == "OK."
    listed = zino.op("channel.list")["channels"]
    assert f"setup-{os.uname().nodename}" in [channel["channel_id"] for channel in listed]
