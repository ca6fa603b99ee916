import json
import random

import pytest

from benchmarks.harness import Row, publish
from benchmarks.injected import apply_diff, is_restored
from benchmarks.slips import SLIPS, plant
from benchmarks.tiny import cases
from compileloop_lsp.core.diff import readable_diff
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.snapshot import Snapshot

SOURCE = """\
import java.util.List;

class Sample {
    static int count(List<String> names, int[] limits) throws Exception {
        int total = Math.max(names.size(), limits[0]);
        return total == 0 ? count(names, limits) : new String("text").length();
    }
}
"""


@pytest.mark.parametrize("kind", SLIPS)
def test_each_slip_changes_the_text_and_follows_its_seed(kind):
    first, second = (plant(kind, SOURCE, random.Random(1)) for _ in range(2))
    assert first == second and first[0] != SOURCE


def test_restored_means_the_same_tokens():
    green = Snapshot.of({"A.java": SOURCE})
    assert is_restored(green.with_texts({"A.java": SOURCE.replace("    ", "\t") + "// done"}), green)
    assert not is_restored(green.with_texts({"A.java": SOURCE.replace("max", "min")}), green)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_result_is_read_back_from_its_diff(newline):
    before = Snapshot.of({"A.java": (SOURCE * 3).replace("\n", newline)})
    patch = Patch.from_texts(
        before, {"A.java": before.text("A.java").replace("import", f"//{newline}import")}
    )
    assert apply_diff(readable_diff(patch), before).id == patch.apply(before).id


def test_each_defect_changes_its_project():
    assert all(case.project().id != case.project(mended=True).id for case in cases())


def test_results_are_written_as_markdown_and_json(tmp_path):
    rows = [Row("a", "compile", "repaired", 1, "VERIFIED"), Row("b", "compile", "unfixed", 3, "NOT_FIXED")]
    publish("Title", rows, ("repaired", "unfixed"), tmp_path / "out")
    assert "| compile | 2 | 1 | 1 | 2.0 |" in (tmp_path / "out.md").read_text()
    assert json.loads((tmp_path / "out.json").read_text())["totals"] == {"repaired": 1, "unfixed": 1}
