"""Two test hosts in network namespaces of their own, with one link between them and none to this machine."""

import os
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

ADDRESS = "192.0.2.2"  # reserved for examples, and routed only inside the two namespaces


def ip(*arguments):
    subprocess.run(["ip", *arguments], check=True)


@dataclass(frozen=True)
class Hosts:
    laptop: str
    builder: str

    def on(self, host, *command):
        # Not `ip netns exec`, which mounts /sys anew and so hides the cgroups from the engine.
        return ["nsenter", f"--net=/run/netns/{host}", *map(str, command)]

    def set_link(self, state):
        """At the far end, so that the laptop is told nothing."""
        ip("-n", self.builder, "link", "set", "wire", state)


@contextmanager
def two_hosts():
    hosts = Hosts(f"compileloop-laptop-{os.getpid()}", f"compileloop-builder-{os.getpid()}")
    with ExitStack() as stack:
        for host in (hosts.laptop, hosts.builder):
            ip("netns", "add", host)
            stack.callback(ip, "netns", "delete", host)
        ip("-n", hosts.laptop, "link", "add", "wire", "type", "veth", "peer", "wire", "netns", hosts.builder)
        for host, address in ((hosts.laptop, "192.0.2.1"), (hosts.builder, ADDRESS)):
            ip("-n", host, "address", "add", f"{address}/30", "dev", "wire")
            ip("-n", host, "link", "set", "wire", "up")
            ip("-n", host, "link", "set", "lo", "up")
        yield hosts
