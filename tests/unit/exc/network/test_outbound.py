from ipaddress import ip_address

import pytest

from zino_exc.network.outbound import allowed, kind

KINDS = {
    "public": "1.1.1.1 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0"
    " 223.255.255.255 2606:4700::1 2001:200::1 ::ffff:1.1.1.1 64:ff9b::1.1.1.1",
    "loopback": "127.0.0.1 127.255.255.255 ::1 ::ffff:127.0.0.1 64:ff9b::127.0.0.1",
    "private": "10.0.0.0 172.31.255.255 192.168.1.1 fc00::1 fdff::1 fec0::1 64:ff9b::10.0.0.1",
    "link-local": "169.254.0.0 169.254.255.255 fe80::1 fe80::1%eth0 ::ffff:169.254.1.1",
    "carrier-grade NAT": "100.64.0.0 100.127.255.255",
    "multicast": "224.0.0.1 239.255.255.255 ff0e::1",
    "unspecified": "0.0.0.0 0.1.2.3 :: ::ffff:0.0.0.0",
    "reserved": "192.0.0.9 192.0.2.1 198.19.0.1 240.0.0.1 255.255.255.255 2001:db8::1 100::1"
    " ::ffff:0:127.0.0.1 5f00::1 3fff::1",
    "IPv4-compatible": "::127.0.0.1 ::1.1.1.1",
    "local NAT64": "64:ff9b:1::1",
    "6to4": "2002:7f00:1:: 2002:101:101:: 192.88.99.1",
    "Teredo": "2001:0:101:101::80ff:fffe",
}


@pytest.mark.parametrize("expected", KINDS)
def test_only_public_addresses_are_allowed_unnamed(expected):
    for address in map(ip_address, KINDS[expected].split()):
        assert (kind(address), allowed(address, [])) == (expected, expected == "public"), address


def test_a_named_network_allows_itself_alone():
    named = ["10.1.0.0/16", "fd00::/64"]
    tried = ["10.1.2.3", "::ffff:10.1.2.3", "fd00::5", "10.2.0.1", "::10.1.2.3", "127.0.0.1"]
    assert [text for text in tried if allowed(ip_address(text), named)] == tried[:3]
