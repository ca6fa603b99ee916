"""Whole repairs: the bundled examples, which have no history, and a change that is meant."""

import shutil
import subprocess

import pytest

from compileloop_lsp import repair_async
from tests.support.maven import EXAMPLES, write


@pytest.mark.parametrize(
    "name", ["broken-python-project", pytest.param("failing-test-project", marks=pytest.mark.slow)]
)
async def test_the_repair_is_verified_and_names_its_evidence(tmp_path, name):
    result = await repair_async(shutil.copytree(EXAMPLES / name, tmp_path / "shop"), search_timeout=600)
    assert (result.status, result.confidence) == ("VERIFIED_CANDIDATE", "high")
    assert "subtotal() >= FREE_SHIPPING_FROM" in result.diff
    assert "only the case in which both sides are equal" in result.steps[-1].summary


async def test_a_boundary_elsewhere_does_not_make_up_for_the_users_change(tmp_path):
    code = "def total(n):\n    return n\n\n\ndef is_free(n):\n    return total(n) > 50\n"
    tests = "from shop import is_free\ndef test_free():\n    assert is_free(51) and not is_free(20)\n"
    write(tmp_path, {"shop.py": code, "test_shop.py": tests})
    for command in ("init", "add .", "-c user.name=a -c user.email=a@example.org commit -m a"):
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    write(tmp_path, {"shop.py": code.replace("    return n", "    n = round(n, -1)\n    return n")})
    result = await repair_async(tmp_path, search_timeout=600)
    assert (result.status, result.diff, bool(result.guesses)) == ("NOT_FIXED", None, True)
