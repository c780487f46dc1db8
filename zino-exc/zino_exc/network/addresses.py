"""Which addresses a tool may connect to.

The table is spelled out because `ipaddress.is_global` changes between releases of Python.
"""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_network

Address = IPv4Address | IPv6Address

_NAT64 = ip_network("64:ff9b::/96")
_KINDS = {
    "unspecified": "0.0.0.0/8 ::/128",
    "loopback": "127.0.0.0/8 ::1/128",
    "private": "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 fc00::/7 fec0::/10",
    "link-local": "169.254.0.0/16 fe80::/10",
    "carrier-grade NAT": "100.64.0.0/10",
    "multicast": "224.0.0.0/4 ff00::/8",
    # Azure's platform services, which lie in public space.
    "cloud-internal": "168.63.129.16/32",
    "IPv4-compatible": "::/96",
    "local NAT64": "64:ff9b:1::/48",
    "6to4": "2002::/16 192.88.99.0/24",
    "Teredo": "2001::/32",
    "reserved": "192.0.0.0/24 192.0.2.0/24 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4"
    " 2001::/23 2001:db8::/32 3fff::/20 ::/3 4000::/2 8000::/1",
}
_TABLE = [(ip_network(net), kind) for kind, nets in _KINDS.items() for net in nets.split()]


def plain(address: Address) -> Address:
    """An IPv4-mapped address is just another spelling."""
    return getattr(address, "ipv4_mapped", None) or address


def kind(address: Address) -> str:
    """`public`, or what else it is."""
    address = plain(address)
    if address in _NAT64:  # On a network with only IPv6, the whole IPv4 web lies in here.
        address = IPv4Address(address.packed[-4:])
    return next((kind for network, kind in _TABLE if address in network), "public")


def allowed(address: Address, private: Iterable[str]) -> bool:
    """Whether it is public, or in one of the networks that the policy names."""
    return kind(address) == "public" or any(plain(address) in ip_network(net) for net in private)
