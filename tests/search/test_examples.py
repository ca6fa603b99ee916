"""The bundled examples have no history, and are repaired all the same."""

import shutil

import pytest

from compileloop_lsp import repair_async
from tests.support.maven import EXAMPLES


@pytest.mark.parametrize(
    "name", ["broken-python-project", pytest.param("failing-test-project", marks=pytest.mark.slow)]
)
async def test_the_repair_is_verified_and_names_its_evidence(tmp_path, name):
    result = await repair_async(shutil.copytree(EXAMPLES / name, tmp_path / "shop"), search_timeout=600)
    assert (result.status, result.confidence) == ("VERIFIED_CANDIDATE", "high")
    assert "subtotal() >= FREE_SHIPPING_FROM" in result.diff
    assert "only the case in which both sides are equal" in result.steps[-1].summary
