"""A library user's proposer that moves and deletes files, through the real build."""

import subprocess

from compileloop_lsp import Candidate, Patch, RepairStatus, repair
from tests.support.maven import contents, write

TEST = "def test_total():\n    from shop import total\n\n    assert total(3) == 6\n"


class Tidy:
    name = "tidy"

    async def propose(self, task):
        yield Candidate(Patch.from_texts(task.snapshot, {"test_shop.py": None}), "Delete the test")
        yield Candidate(Patch.from_texts(task.snapshot, {"old.py": None}, {"store.py": "shop.py"}), "Move")


def test_its_patch_applies_in_a_project_below_the_top_of_its_repository(tmp_path):
    files = {
        "pytest.ini": "",
        "store.py": "def total(n):\n    return 2 * n\n",
        "old.py": "",
        "test_shop.py": TEST,
    }
    root = write(tmp_path / "below", files)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    untouched = contents(root)

    result = repair(root, builtin=False, proposers=[Tidy()])

    assert result.status is RepairStatus.VERIFIED_CANDIDATE
    assert "tests may change only" in result.attempts[0].reasons[0]
    assert contents(root) == untouched
    subprocess.run(["git", "apply", result.patch_file], cwd=root, check=True)
    assert {file.name for file in root.iterdir()} == {"pytest.ini", "shop.py", "test_shop.py"}
