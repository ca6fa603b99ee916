from dataclasses import asdict
from itertools import chain

from benchmarks.evidence.bugs import planted
from benchmarks.evidence.histories import histories
from benchmarks.evidence.score import Score
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.languages.python.outline import Python
from compileloop_lsp.search.intent import Evidence
from tests.search.test_intent import CODE, passing


def test_bugs_are_planted_only_on_covered_lines():
    code = "def f(a):\n    return a < 9\ndef g(a):\n    return a < 9\nf(g(0))\n"
    bugs = chain.from_iterable(planted(Snapshot.of({"a.py": code}), Python(), {("a.py", 1)}, seed=1))
    assert {bug.text for bug in bugs} == {code.replace("a < 9", new, 1) for new in ("a <= 9", "a < 10")}


def test_every_history_has_meant_edits_and_only_one_has_the_right_line():
    code = "def f(a):\n    return a < b\ndef g(a):\n    return a - c\ndef h(a):\n    return a + d\nf(g(h))\n"
    green, broken = (Snapshot.of({"a.py": text}) for text in (code, code.replace("<", "<=")))
    found = histories(green, broken, Python(), ("a.py", 1), {("a.py", 1), ("a.py", 3)})
    before = {name: snapshot.text("a.py") for name, snapshot in found}
    assert "a < b" in before["edited"] and "def f" not in before["new"] and "a <= b" in before["old"]
    assert all("a - d" in text for text in before.values())


def test_a_bug_is_scored_with_its_right_edit_and_without():
    edits = {"same": passing("age > 18", "age >= 18"), "fails hidden tests": passing("n - m", "n + m", 0.1)}
    passes = [
        {"at": at, "path": "A.java", "summary": "", "verdict": verdict}
        | {"change": asdict(found.mutation.change), "merit": asdict(found.merit)}
        for at, (verdict, found) in enumerate(edits.items())
    ]
    trials = [[["A.java", 1], True, False, False, 1], [["A.java", 3], True, False, False, 0.1]]
    search = {"passes": passes, "trials": trials, "previous": {}, "scores": [["A.java", 1, 1]]}
    score = Score(labels=[])
    score.add(
        {"project": "", "bug": "", "faulty": [], "texts": {"A.java": CODE}, "searches": {"none": search}}
    )
    assert score.kinds == {Evidence.BOUNDARY: {"right": 1}, Evidence.KNOWN_SLIP: {"wrong": 1}}
    assert score.histories["none", "withheld"]["wrong offers"] == 1
