"""Patches under which pytest exits with 0, and that must not be called verified all the same."""

import pytest

from compileloop_lsp import check, repair
from tests.support.maven import Proposes, contents, write

PASSES = "def test_other():\n    pass\n"
SIZES = "SIZES = [1, 8]\n\n\ndef is_small(n):\n    return n < 5\n"
OF_SIZES = "import pytest, m\n\n\n@pytest.mark.parametrize('n', m.SIZES)\ndef test_it(n):\n    assert m.is_small(n)\n"
SQUARE = 'def square(n):\n    """\n    >>> square(3)\n    9\n    """\n    return n + n\n'
WARNS = "import warnings\n\n\ndef one():\n    warnings.warn('old')\n    return 1\n"
CASES = {
    "the failing case is replaced": (
        {"m.py": SIZES, "test_m.py": OF_SIZES},
        {"m.py": SIZES.replace("8", "2")},
        "no longer runs",
    ),
    "the only case is replaced": (
        {"m.py": SIZES.replace("1, ", ""), "test_m.py": OF_SIZES},
        {"m.py": SIZES.replace("1, 8", "2")},
        "no longer runs",
    ),
    "a test file that did not load is edited": (
        {"checks.py": "import nowhere\n\n\ndef test_it():\n    assert 1 == 3\n"},
        {"checks.py": "def test_it():\n    assert 1 == 1\n"},
        "tests may change only",
    ),
    "the module is skipped as unimportable": (
        {
            "m.py": "if True\n    pass\n",
            "test_m.py": "import pytest\npytest.importorskip('m')\n",
            "test_o.py": PASSES,
        },
        {"m.py": "import maths\n"},
        "aborted by main code",
    ),
    "a doctest that did not load is rewritten": (
        {"m.py": SQUARE.replace("):", ")"), "pytest.ini": "[pytest]\naddopts = --doctest-modules\n"},
        {"m.py": SQUARE.replace("9", "6")},
        "tests may change only",
    ),
    "a configuration beside the tests is broken": (
        {
            "m.py": "def one():\n    return 2\n",
            "unit/test_m.py": "import m\n\n\ndef test_it():\n    assert m.one() == 1\n",
            "unit/pytest.ini": "[pytest]\nfilterwarnings = error\n",
        },
        {"m.py": WARNS},
        "old",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_it_is_rejected(tmp_path, case):
    files, texts, reason = CASES[case]
    named = {path.partition("/")[0] for path in files} & {"unit", "checks.py"}
    result = repair(
        write(tmp_path, files),
        builtin=False,
        proposers=[Proposes(texts)],
        pytest_args=[*named],
        toolchain="pytest",
    )
    (attempt,) = result.attempts
    assert result.status == "NOT_FIXED"
    assert reason in " ".join(attempt.reasons)


def test_an_import_is_written_as_the_tests_write_theirs_and_a_skipped_file_is_no_baseline(tmp_path):
    files = {
        "src/util.py": "def double(n):\n    return 2 * n\n",
        "src/calc.py": "FOUR = double(2)\n",
        "tests/test_calc.py": "from src.calc import FOUR\n\n\ndef test_it():\n    assert FOUR == 4\n",
        "tests/test_optional.py": "import pytest\npytest.importorskip('nowhere')\n",
    }
    result = repair(write(tmp_path, files))
    assert "+from src.util import double" in result.diff
    assert (result.evidence.summary, result.evidence.baseline) == (
        "pytest passed: 1 test, 1 skipped, no earlier results to compare with",
        "none",
    )
    bare = Proposes({"src/calc.py": "from util import double\n\nFOUR = double(2)\n"})
    assert repair(tmp_path, builtin=False, proposers=[bare]).status == "NOT_FIXED"


def test_the_callers_working_folder_is_not_the_builds(tmp_path, monkeypatch):
    root = write(
        tmp_path, {"test_o.py": PASSES, "pytest.ini": "[pytest]\naddopts = --junitxml=$PWD/report.xml\n"}
    )
    before = contents(root)
    monkeypatch.setenv("PWD", str(root))
    assert (check(root).outcome, contents(root)) == ("PASSED", before)
