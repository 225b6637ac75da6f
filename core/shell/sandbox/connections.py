"""Which connections the sandbox refused, going by the supervisor's report.

The network namespace's counters say whether any failed. The addresses say which, and keep a test that merely
waits for its own server from being counted.
"""

import contextlib
import os
import re
import stat
import sys
from pathlib import Path
lazy import ipaddress
lazy import socket

from etabli.core.shell.losses.listing import first_few

_DNS_PORT = 53
# The C library and others try these by themselves, and manage without.
_SYSTEM_SOCKET = re.compile(r"/(var/)?run/(nscd|systemd|dbus|user|avahi-daemon)/.*|/dev/log|/var/lib/sss/.*")


def refused(report: list[str]) -> str:
    """The addresses, for a sentence; empty if there is no evidence."""
    entries = [line.partition(" ")[::2] for line in report]
    counters = {value for kind, value in entries if kind == "counter"}
    connects, binds = (
        [bytes.fromhex(value) for kind, value in entries if kind == name] for name in ("connect", "bind")
    )
    tried = [address for address in map(_internet_address, connects) if address]
    own_ports = {address[1] for address in map(_internet_address, binds) if address}
    names = list(filter(_is_host_socket, map(_socket_path, connects)))
    for host, port in tried:
        if not (host.is_loopback or host.is_unspecified):
            failed = not counters.isdisjoint(("OutNoRoutes", "Ip6OutNoRoutes"))
        elif port == _DNS_PORT:
            failed = "NoPorts" in counters
        else:
            failed = "AttemptFails" in counters and port != 0 and not _was_its_own(port, own_ports)
        if failed:
            names.append("a name server" if port == _DNS_PORT else _written(host, port))
    if counters - {"NoPorts"} and not tried:  # no addresses were recorded
        names.append("the network")
    names = list(dict.fromkeys(names))
    return ", ".join(first_few(names, len(names)))


def desktop_sockets(report: list[str]) -> list[str]:
    """Those of the user's session that were tried, as for a notification or a sound."""
    tried = (_socket_path(bytes.fromhex(line[8:])) for line in report if line.startswith("connect "))
    return [path for path in tried if path.startswith("/run/user/") and os.path.exists(path)]


def _internet_address(raw: bytes) -> tuple[ipaddress.IPv4Address | ipaddress.IPv6Address, int] | None:
    family, port = int.from_bytes(raw[:2], sys.byteorder), int.from_bytes(raw[2:4])
    if family == socket.AF_INET and len(raw) >= 8:
        return ipaddress.IPv4Address(raw[4:8]), port
    if family == socket.AF_INET6 and len(raw) >= 24:
        host = ipaddress.IPv6Address(raw[8:24])
        return host.ipv4_mapped or host, port
    return None


def _written(host: ipaddress.IPv4Address | ipaddress.IPv6Address, port: int) -> str:
    if host.is_loopback or host.is_unspecified:
        return f"localhost:{port}"
    return f"[{host}]:{port}" if host.version == 6 else f"{host}:{port}"


def _was_its_own(port: int, bound: set[int]) -> bool:
    """Binding port 0 takes any port of the ephemeral range."""
    if port in bound:
        return True
    lowest = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
    return 0 in bound and port >= lowest and not _machine_listens_on(port)


def _machine_listens_on(port: int) -> bool:
    tables = (Path("/proc/net", name) for name in ("tcp", "tcp6"))
    return any(
        re.search(rf":{port:04X} 0+:0000 0A ", table.read_text()) for table in tables if table.exists()
    )


def _socket_path(raw: bytes) -> str:
    is_unix = int.from_bytes(raw[:2], sys.byteorder) == socket.AF_UNIX
    return os.fsdecode(raw[2:].partition(b"\0")[0]) if is_unix else ""


def _is_host_socket(path: str) -> bool:
    """No counter covers Unix sockets, but the sandbox hides every one that the machine has."""
    with contextlib.suppress(OSError):
        is_other = path.startswith("/") and not _SYSTEM_SOCKET.fullmatch(path)
        return is_other and stat.S_ISSOCK(os.stat(path).st_mode)
    return False
