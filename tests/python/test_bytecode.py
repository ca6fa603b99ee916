"""Our cache of bytecode heals itself."""

import pytest

from compileloop_lsp import check
from compileloop_lsp.system.folders import cache_folder
from tests.support.maven import write


@pytest.mark.parametrize("module", ["__future__", "colorsys"], ids=["needed to start", "needed by a test"])
def test_a_file_that_was_cut_short_is_made_anew(tmp_path, module):
    write(tmp_path, {"test_it.py": "def test_it():\n    import colorsys\n"})
    assert check(tmp_path).outcome == "PASSED"
    damaged = list((cache_folder() / "bytecode").rglob(f"{module}.*.pyc"))
    for file in damaged:
        file.write_bytes(file.read_bytes()[:100])
    assert check(tmp_path).outcome == "PASSED"
    assert any(file.exists() and file.stat().st_size > 100 for file in damaged)
