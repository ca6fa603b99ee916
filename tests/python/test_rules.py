"""Each rule, by an example of what it mends."""

import pytest

from compileloop_lsp import RepairStatus, repair_async
from compileloop_lsp.builds.pytest.layout import layout_of
from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.report import Category, Outcome, Problem, Report, Stage
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import Span
from compileloop_lsp.languages.python.imports import with_import
from compileloop_lsp.languages.python.rules.choices import candidate_of
from compileloop_lsp.languages.python.rules.names import name_fixes
from compileloop_lsp.languages.python.rules.proposer import RuleProposer
from compileloop_lsp.languages.python.rules.punctuation import syntax_fixes
from compileloop_lsp.languages.python.syntax import Syntax
from tests.support.maven import write


async def no_newer_python(*_):
    return None


@pytest.mark.parametrize(
    ("broken", "meant"),
    [
        ("def f(a)  # why\r\n\treturn a\r\n", "def f(a):  # why\r\n\treturn a\r\n"),
        ("if a\n    b()\nelse\n    c()\n", "if a:\n    b()\nelse:\n    c()\n"),
        ("for a in b;\n    pass\n", "for a in b:\n    pass\n"),
        ("x = max(a, min(b, c)\ny = 2\n", "x = max(a, min(b, c))\ny = 2\n"),
        ("if len(a:\n    pass\n", "if len(a):\n    pass\n"),
        ("x = [\n    1,\n    2,\n\ny = 3\n", "x = [\n    1,\n    2,]\n\ny = 3\n"),
        ("x = f(a[0)\n", "x = f(a[0])\n"),
        ("x = [1, 2)\n", "x = [1, 2]\n"),
        ("x = f(a))\n", "x = f(a)\n"),
        ('print("hello)\n', 'print("hello")\n'),
        ("x = f(a b)\n", "x = f(a, b)\n"),
        ("x = {1: a, 2 b}\n", "x = {1: a, 2: b}\n"),
        ("def f(a -> int:\n    if a:\n        a = 1\n", "def f(a) -> int:\n    if a:\n        a = 1\n"),
        ("if a = b:\n    pass\n", "if a == b:\n    pass\n"),
        ("def f():\n    retrun 1\n", "def f():\n    return 1\n"),
        ("if a && b:\n    pass\nelse if c:\n    i++\n", "if a and b:\n    pass\nelif c:\n    i += 1\n"),
        ("x = a&&b\n", "x = a and b\n"),
        ("x = a||b\n", "x = a or b\n"),
        ("x = f(!a) != b\n", "x = f(not a) != b\n"),
        ("def f():\n    a = 1\n     return a\n", "def f():\n    a = 1\n    return a\n"),
        ("def f():\n  a = 1\n  if a:\n  return a\n", "def f():\n  a = 1\n  if a:\n    return a\n"),
        ("this is not Python at all, is it?\n", None),
    ],
)
async def test_the_first_repair_of_a_syntax_error(broken, meant):
    first = await anext(syntax_fixes("a.py", broken, Syntax(no_newer_python)), None)
    assert (first and first.texts["a.py"]) == meant


LOOP = "def f(all):\n    n = 0\n    for a in all:\n        n += a\n{}n *= 2\n{}return n\n"


@pytest.mark.parametrize(
    ("lead", "below", "choices"),
    [(" " * 5, 4, [4, 8]), (" " * 7, 4, [8, 4]), ("\t", 4, [8, 4]), (" " * 9, 4, [8]), (" " * 7, 8, [8])],
)
async def test_an_indentation_between_two_levels_has_the_other_as_its_rival(lead, below, choices):
    broken = LOOP.format(lead, " " * below)
    first = await anext(syntax_fixes("a.py", broken, Syntax(no_newer_python)))
    candidate = candidate_of(first, Snapshot.of({"a.py": broken}))
    texts = [one.patch.change("a.py").after for one in (candidate, *candidate.rivals)]
    assert texts == [LOOP.format(" " * width, " " * below) for width in choices]


async def choices_for(broken, earlier=None):
    """The first candidate's text, and those of its rivals."""
    snapshot = Snapshot.of({"a.py": broken})
    problem = Problem(Category.COMPILE, "", "a.py", stage=Stage.SYNTAX)
    report = Report(snapshot, Outcome.FAILED, layout=layout_of(snapshot, "app"))
    task = Task(report, problem, previous=earlier and Snapshot.of({"a.py": earlier}))
    first = await anext(RuleProposer(Syntax(no_newer_python)).propose(task))
    return [one.patch.change("a.py").after for one in (first, *first.rivals)]


@pytest.mark.parametrize(
    ("broken", "choices"),
    [
        ("x = abs(a + b", ["x = abs(a + b)", "x = abs(a) + b"]),
        ("x = (a + b * c", ["x = (a + b * c)", "x = (a + b) * c"]),
        ("x = a[b + 1", ["x = a[b + 1]", "x = a[b] + 1"]),
        ("x = f(a[b + 1)", ["x = f(a[b + 1])", "x = f(a[b] + 1)"]),
        ("x = 1 - 2 - 3)", ["x = 1 - 2 - 3", "x = 1 - (2 - 3)"]),
        ("if abs(a - b\n    pass", ["if abs(a - b):\n    pass", "if abs(a) - b:\n    pass"]),
        ("x = f(g(a)", ["x = f(g(a))"]),
        ("x = (a + b", ["x = (a + b)"]),
        ("print(a, b + 1", ["print(a, b + 1)"]),
        ("def f(a, b:\n    pass", ["def f(a, b):\n    pass"]),
    ],
)
async def test_the_places_of_a_bracket_that_mean_something_else_are_rivals(broken, choices):
    found = await choices_for(f"{broken}\n")
    assert found[0] == f"{choices[0]}\n" and {f"{text}\n" for text in choices} <= {*found}
    assert (len(found) > 1) == (len(choices) > 1)


@pytest.mark.parametrize(
    ("earlier", "choices"),
    [
        ("x = abs(a + b)\n", ["x = abs(a + b)\n"]),
        ("x = abs(a)+b\ny = 1\n", ["x = abs(a) + b\n"]),
        ("x = abs(a - b)\n", ["x = abs(a + b)\n", "x = abs(a) + b\n"]),
    ],
)
async def test_the_earlier_text_decides_where_a_bracket_goes(earlier, choices):
    assert await choices_for("x = abs(a + b\n", earlier) == choices


async def test_a_like_statement_that_is_still_there_decides_nothing():
    assert len(await choices_for("x = abs(a + b)\nx = abs(a + b\n", "x = abs(a + b)\n")) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("check", "meant"),
    [("f(1, -3) == 2", "abs(a + b)"), ("f(-1, 3) == 4", "abs(a) + b"), ("f(1, 3) == 4", None)],
)
async def test_only_a_test_that_tells_the_places_apart_makes_a_repair(tmp_path, check, meant):
    files = {
        "calc.py": "def f(a, b):\n    return abs(a + b\n",
        "test_calc.py": f"from calc import f\n\n\ndef test_f():\n    assert {check}\n",
    }
    result = await repair_async(write(tmp_path, files))
    assert result.status is (RepairStatus.VERIFIED_CANDIDATE if meant else RepairStatus.NOT_FIXED)
    assert f"+    return {meant}\n" in result.diff if meant else result.guesses


async def test_a_models_code_is_not_mended_by_a_choice():
    snapshot = Snapshot.of({"a.py": ""})
    problem = Problem(Category.COMPILE, "")
    task = Task(Report(snapshot, Outcome.FAILED, layout=layout_of(snapshot, "app")), problem)
    patch = Patch.from_texts(snapshot, {"a.py": LOOP.format(" " * 6, " " * 4)})
    assert await RuleProposer(Syntax(no_newer_python)).mend(task, patch) == patch


PROJECT = {
    "src/app/__init__.py": "",
    "src/app/money.py": "import numpy as np\n\nRATE = 2\n\n\ndef convert(cents, currency):\n    return cents\n",
}
NAME, MEMBER = "NameError: name '{}' is not defined", "AttributeError: 'X' object has no attribute '{}'"


@pytest.mark.parametrize(
    ("broken", "name", "message", "alternatives", "meant"),
    [
        ("x = math.pi\n", "math", NAME, "", "import math\n\nx = math.pi\n"),
        (
            "x = datetime.now()\n",
            "datetime",
            NAME,
            "",
            "from datetime import datetime\n\nx = datetime.now()\n",
        ),
        ("x = datetime.UTC\n", "datetime", NAME, "", "import datetime\n\nx = datetime.UTC\n"),
        ("x = np.e\n", "np", NAME, "", "import numpy as np\n\nx = np.e\n"),
        (
            "x = RATE * os.sep\n",
            "RATE",
            NAME,
            "",
            "import os\n\nfrom app.money import RATE\n\nx = RATE * os.sep\n",
        ),
        ("def f(total):\n    return totl\n", "totl", NAME, "", "def f(total):\n    return total\n"),
        ("x = lenght = 1\ny = lne(x)\n", "lne", NAME, "", "x = lenght = 1\ny = len(x)\n"),
        (
            "def f(item, items, total):\n    items += 1\n    tottall += item\n    return total\n",
            "tottall",
            "UnboundLocalError: cannot access local variable '{}'",
            "",
            "def f(item, items, total):\n    items += 1\n    total += item\n    return total\n",
        ),
        ("x = true\n", "true", NAME, "", "x = True\n"),
        (
            "class A:\n  n = 1\n  def f(self): return n\n",
            "n",
            NAME,
            "",
            "class A:\n  n = 1\n  def f(self): return self.n\n",
        ),
        ("a.apend(1)\n", "apend", MEMBER, "append pop", "a.append(1)\n"),
        ("a.push(1)\n", "push", MEMBER, "append pop", "a.append(1)\n"),
        ("n = a.b.length\n", "length", MEMBER, "__len__", "n = len(a.b)\n"),
        (
            "from m import flor\nflor(1)\n",
            "flor",
            "ImportError: cannot import name '{}'",
            "floor",
            "from m import floor\nfloor(1)\n",
        ),
        (
            "from m import RATE\n",
            "RATE",
            "ImportError: cannot import name '{}'",
            "",
            "from app.money import RATE\n",
        ),
        ("x = zzyzx\n", "zzyzx", NAME, "", None),
    ],
)
def test_the_first_repair_of_a_missing_name(broken, name, message, alternatives, meant):
    path, at = "src/app/a.py", broken.rindex(name) if "import" not in broken else broken.index(name)
    snapshot = Snapshot.of({**PROJECT, path: broken})
    problem = Problem(
        Category.COMPILE,
        message.format(name),
        path,
        Span(at, at + len(name)),
        code=message.partition(":")[0],
        alternatives=tuple(alternatives.split()),
    )
    fixes = name_fixes(problem, snapshot, layout_of(snapshot, "app"))
    assert (fixes[0].texts[path] if fixes else None) == meant


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('"""Doc."""\r\n\r\nx = floor\r\n', '"""Doc."""\r\n\r\nfrom math import floor\r\n\r\nx = floor\r\n'),
        ("#!/bin/python\nx = floor\n", "#!/bin/python\nfrom math import floor\n\nx = floor\n"),
        ("from math import ceil, pi\nfloor\n", "from math import ceil, floor, pi\nfloor\n"),
        ("import sys\n\nimport app\nfloor\n", "import sys\nfrom math import floor\n\nimport app\nfloor\n"),
        ("def floor(): pass\n", "def floor(): pass\n"),
    ],
)
def test_where_an_import_goes(before, after):
    assert with_import(before, "from math import floor") == after


async def test_errors_that_hide_each_other_are_mended_in_one_run(tmp_path):
    calc = """\
from money import convrt


def total(prices)
    found = []
    found.apend(convrt(cent=sum(prices)))
    return fonud
"""
    files = {
        "calc.py": calc,
        "money.py": "def convert(cents):\n    return cents\n\n\nZERO = convert(0)\n",
        "test_calc.py": "from calc import total\n\n\ndef test_total():\n    assert total([1, 2]) == [3]\n",
    }
    result = await repair_async(write(tmp_path, files))
    assert result.status is RepairStatus.VERIFIED_CANDIDATE
    assert {step.proposer for step in result.steps} == {"rule"}
    assert "+    found.append(convert(cents=sum(prices)))\n+    return found\n" in result.diff


async def test_only_a_newer_python_can_overrule_our_parser():
    async def newer(version, script, line):
        return 'null\n["SyntaxError", "bad", 1, 1, 1, 2]\n'

    flaws = await Syntax(newer).flaws(["x = 1", "new syntax", "x x"])
    assert [flaw and flaw.message for flaw in flaws] == [None, None, "bad"]
