"""Where an IP address leads."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Literal

_METADATA = [
    *map(ip_network, ("169.254.0.0/16", "fe80::/10", "fd00:ec2::/32", "fd20:ce::254")),
    *map(ip_network, ("168.63.129.16", "100.100.100.200", "192.0.0.0/24")),
]
_CARRY_IPV4 = [*map(ip_network, ("::ffff:0:0/96", "64:ff9b::/96"))]


def reach(text: str) -> Literal["public", "private", "local", "metadata"]:
    """A local address is this machine's, and a metadata address gives out its cloud credentials."""
    address: IPv4Address | IPv6Address = ip_address(text.partition("%")[0])
    if any(address in network for network in _CARRY_IPV4):
        address = IPv4Address(address.packed[-4:])
    if isinstance(address, IPv6Address):
        address = address.sixtofour or address
    if any(address in network for network in _METADATA):
        return "metadata"
    if address.is_loopback or address.is_unspecified:
        return "local"
    special = any(
        getattr(address, f"is_{k}", False) for k in ("multicast", "reserved", "site_local")
    )
    return "public" if address.is_global and not special else "private"
