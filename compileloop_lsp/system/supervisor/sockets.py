"""Tells the servers that a command started from everybody else's."""

import os
import socket
import struct
from contextlib import suppress
from functools import cache

from .calls import Call

_LISTENING = "0A"


def endpoint(call: Call) -> tuple[str, int | None] | None:
    """An address and port, or the name of a Unix socket, which starts with `@` if it is no file."""
    address = call.address()
    family = struct.unpack_from("H", address)[0] if len(address) > 2 else None
    if family == socket.AF_UNIX:
        if address[2] == 0:
            return os.fsdecode(address[2:].replace(b"\0", b"@")), None
        return call.resolved(os.fsdecode(address[2:].partition(b"\0")[0])), None
    if family in (socket.AF_INET, socket.AF_INET6):
        host = socket.inet_ntop(family, address[4:8] if family == socket.AF_INET else address[8:24])
        return host.removeprefix("::ffff:"), int.from_bytes(address[2:4])
    return None


def inode(call: Call) -> str:
    return str(os.stat(call.descriptor(0)).st_ino)


def protocol(call: Call) -> str:
    return "udp" if os.getxattr(call.descriptor(0), "system.sockprotoname").startswith(b"UDP") else "tcp"


def servers_on(port: int, protocol: str) -> set[str]:
    """The inodes of the sockets on this machine that would receive what is sent to `port`."""
    rows = (row for table in (protocol, f"{protocol}6") for row in _table(table))
    waiting = (row for row in rows if protocol == "udp" or row[3] == _LISTENING)
    return {row[9] for row in waiting if row[1].endswith(f":{port:04X}")}


def servers_named(name: str) -> set[str]:
    return {row[6] for row in _table("unix") if row[7:] == [name] and row[5] == "01"}


@cache
def is_local(host: str) -> bool:
    is_ipv6 = ":" in host
    is_multicast = host.startswith("ff") if is_ipv6 else int(host.partition(".")[0]) >= 224
    if is_multicast:  # to which one can bind as well
        return False
    with suppress(OSError), socket.socket(socket.AF_INET6 if is_ipv6 else socket.AF_INET) as probe:
        probe.bind((host, 0))
        return True
    return False


def matches(allowed: str, host: str, port: int | None) -> bool:
    """`allowed` is `*`, a host with or without a port, `*` with a port, or a socket's path."""
    if allowed == "*" or port is None:
        return allowed in ("*", host) or os.path.realpath(allowed) == host
    name, _, number = allowed.rpartition(":") if ":" in allowed.rpartition("]")[2] else (allowed, "", "")
    if number not in ("", str(port)) or name.startswith("/"):
        return False
    if name == "*":
        return True
    with suppress(OSError, UnicodeError):
        addresses = [str(found[4][0]) for found in socket.getaddrinfo(name.strip("[]"), None)]
        return host in addresses or (is_local(host) and any(map(is_local, addresses)))
    return False


def _table(name: str) -> list[list[str]]:
    with suppress(FileNotFoundError), open(f"/proc/net/{name}", errors="replace") as table:
        return [row.split() for row in table][1:]
    return []
