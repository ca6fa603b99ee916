"""A container's first process, through which each side learns that the other has gone.

A closed connection tells them at once. A link that was cut closes nothing, so they also exchange a line now and then.
"""

import asyncio
from contextlib import suppress

from compileloop_lsp.system.transfer import INSIDE

USER = "10001:10001"
HOME = "/home/compileloop"
BEAT_SECONDS = 2
SILENT_SECONDS = 30  # without an answer, after which we give the link up
ABANDONED_SECONDS = 300  # without a line from us, after which the container ends, or at most twice that


def holder_script() -> str:
    """It runs as root, without capabilities, only to make room for our user. The engine removes what has ended."""
    return f"""
set -e
chmod 777 {INSIDE} {HOME}
echo compileloop:x:{USER}::{HOME}:/bin/sh >> /etc/passwd
echo compileloop:x:{USER.partition(":")[2]}: >> /etc/group
echo ready $(cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes 2>/dev/null)
while sleep {ABANDONED_SECONDS}; do [ -s /etc/heard ] || kill $$; : > /etc/heard; done >/dev/null 2>&1 &
while read -r line; do echo > /etc/heard; echo; done
"""


async def until_silent(holder: asyncio.subprocess.Process) -> None:
    """Returns if the link is cut, and raises EOFError if the holder ends."""
    assert holder.stdin and holder.stdout
    with suppress(TimeoutError):
        while True:
            holder.stdin.write(b"\n")
            async with asyncio.timeout(SILENT_SECONDS):
                await holder.stdout.readuntil(b"\n")
            await asyncio.sleep(BEAT_SECONDS)
