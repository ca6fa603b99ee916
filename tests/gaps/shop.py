"""A small pytest project in Git, with a change that its tests do not quite cover."""

import asyncio
import subprocess

from tests.support.maven import write

FIRST = "def tax(net):\n    return net // 4\n"
SHOP = f"""{FIRST}

def shipping(total):
    if total >= 50:
        return 0
    return 5


def refund(paid, fee):
    return paid - fee
"""
TAX_TEST = "from shop import *\n\n\ndef test_tax():\n    assert tax(100) == 25\n"
TESTS = f"""{TAX_TEST}

def test_shipping():
    assert shipping(80) == 0
    assert shipping(10) == 5
"""
BOUNDARY = "No test notices if `>=` becomes `>` in `total >= 50`."
NOT_RUN = "No test runs `refund`."


def commit_all(root):
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "First"]):
        subprocess.run(["git", *command], cwd=root, check=True)
    return root


def shop(root, main=SHOP, tests=TESTS):
    commit_all(write(root, {"pytest.ini": "[pytest]\n", "shop.py": FIRST, "test_shop.py": TAX_TEST}))
    return write(root, {"shop.py": main, "test_shop.py": tests})


async def until(condition):
    async with asyncio.timeout(120):
        while not condition():
            await asyncio.sleep(0.01)
