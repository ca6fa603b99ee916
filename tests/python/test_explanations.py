"""Values, refusals and intent, with real pytest."""

import subprocess
import sys

from compileloop_lsp import repair_async
from tests.support.maven import write

OPTIONS = {"python": sys.executable, "search_timeout": 600}


async def test_a_fix_that_is_out_of_reach_gives_guesses_and_the_values_on_the_faulty_line(tmp_path):
    code = "def fee(days, api_key):\n    return len(api_key) + days\n"
    write(
        tmp_path,
        {"a.py": code, "test_a.py": "from a import fee\ndef test_fee():\n    assert fee(3, 'xy') == 4\n"},
    )
    result = await repair_async(tmp_path, **OPTIONS)
    assert (result.status, result.confidence, result.diff) == ("NOT_FIXED", None, None)
    assert all(guess.doubt and "+++ " in guess.diff for guess in result.guesses) and result.guesses
    hidden = ["len(api_key) = [hidden: credential]", "api_key = [hidden: credential]"]
    assert [(s.file, s.line, s.values) for s in result.suspects] == [("a.py", 2, [*hidden, "days = 3"])]
    assert result.explanation.startswith("In `test_fee`, `fee(3, 'xy')` gives `5`, not `4`. Look at a.py:2")


async def test_a_guard_raises_what_the_test_expects_and_its_bound_is_a_guess(tmp_path):
    tests = "import pytest\nfrom a import half\ndef test_it():\n    with pytest.raises(ValueError):\n        half(-2)\n"
    tests += "def test_usual():\n    assert half(4) == 2\n"
    write(tmp_path, {"a.py": 'def half(n):\n    """Of n."""\n    return n // 2\n', "test_a.py": tests})
    result = await repair_async(tmp_path, **OPTIONS)
    guard = '+    if n < 0:\n+        raise ValueError("n must not be negative")\n     return'
    assert (result.status, guard in result.guesses[0].diff) == ("NOT_FIXED", True)


async def test_a_deliberate_change_is_taken_back_openly_or_its_tests_are_updated(tmp_path):
    code = "RATE = 25\n\ndef fee(days):\n    return days * RATE\n"
    tests = "from a import fee\ndef test_fee():\n    assert fee(2) == 50\n    assert fee(1) == 25\n"
    write(tmp_path, {"a.py": code, "test_a.py": tests})
    for command in ("init", "add .", "-c user.name=a -c user.email=a@example.org commit -m a"):
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    write(tmp_path, {"a.py": code.replace("RATE = 25", "# By law.\nRATE = 40  # from May")})

    undone = await repair_async(tmp_path, **OPTIONS)
    assert " # By law.\n-RATE = 40  # from May\n+RATE = 25  # from May\n" in undone.diff
    assert undone.steps[0].summary.startswith("Take back your edit")
    assert undone.steps[0].summary.endswith("one place of your own change, and keeps the rest.")
    assert "`update_expectations=True`" in undone.notes[-1]
    assert undone.differences == ["In `test_fee`, `fee(2)` gives `50`; before: `80`"]

    updated = await repair_async(tmp_path, update_expectations=True, **OPTIONS)
    assert (updated.status, updated.confidence) == ("VERIFIED_CANDIDATE", "high")
    assert "+    assert fee(2) == 80\n+    assert fee(1) == 40\n" in updated.diff
    assert "RATE" not in updated.diff
