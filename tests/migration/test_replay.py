"""Calls are recorded in a real JVM once, and replayed against a faithful port and against wrong ones."""

import asyncio
from contextlib import aclosing

import pytest

from benchmarks.planted import classes_of
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.verdict.calls.excuses import UNSTEADY
from compileloop_lsp.verdict.calls.replay import replay
from tests.migration.ledger import JAVA, PORT
from tests.support.maven import pom, write

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    root = write(tmp_path_factory.mktemp("ledger"), {"pom.xml": pom(), **JAVA})

    async def record():
        async with aclosing(open_project(root)) as java:
            report = await java.build(await java.snapshot(), Tests.ALL, lambda step: None)
            return await java.tools.record(report, seed=1), classes_of(report, root.name)

    return asyncio.run(record())


@pytest.fixture
def replayed(recorded, tmp_path):
    async def run(old="", new="", *, only="", seconds=10):
        recording, classes = recorded
        assert not old or sum(text.count(old) for text in PORT.values()) == 1
        files = {path: text.replace(old, new) for path, text in PORT.items()}
        async with (
            aclosing(open_project(write(tmp_path, files))) as python,
            python.tools.running_port(await python.snapshot()) as port,
        ):
            port.seconds = seconds
            return await replay(recording, [each for each in classes if only in each.java], port)

    return run


async def test_a_faithful_port_agrees_and_the_rest_has_a_reason(replayed, recorded):
    result = await replayed()
    assert result.disagreements == ()
    assert result.not_compared == {
        UNSTEADY: 3,
        "it takes a java.util.stream.ReferencePipeline": 2,
        "a hash code is no promise": 1,
        "its text holds the hash code of an object": 1,
        "a field was set from outside its class": 1,
    }
    assert result.agreed["ledger.Fees.of"] == 1
    assert result.agreed["ledger.Money$Overdrawn.getBy"] == 1
    assert result.agreed_on_new_inputs > result.agreeing > 60
    assert recorded[0].gaps == ()


async def test_a_class_is_tried_on_the_calls_of_classes_that_are_not_ported_yet(replayed):
    whole, part = await replayed(), await replayed(only="Money")
    assert part.disagreements == ()
    assert all(subject.startswith("ledger.Money") for subject in part.agreed)
    assert part.agreed["ledger.Money.getCents"] > whole.agreed["ledger.Money.getCents"]


@pytest.mark.parametrize(
    ("old", "new", "sentence"),
    [
        ("_int32(self.cents * factor)", "self.cents * factor", "gives 4000000000, but Java gives -294967296"),
        (
            "int(self.cents / people)",
            "self.cents // people",
            "`Money(-7).share(2)` gives -4, but Java gives -3",
        ),
        ("int(self.cents / people)", "float(int(self.cents / people))", "gives -3.0, but Java gives -3"),
        ("self.cents / whole", "round(self.cents / whole, 9)", "gives 0.333333333, but Java"),
        (".scaleb(-2)", " / 100", "gives decimal('2.5'), but Java gives decimal('2.50')"),
        ("(self.cents > 0) - (self.cents < 0)", "1", "gives Sign.PLUS, but Java gives Sign.MINUS"),
        ("days=30", "days=31", "gives date('2024-03-03')"),
        (
            "if parts else Money.ZERO",
            "if parts else Money(1)",
            "another object, but Java gives the same Money.ZERO",
        ),
        (
            "raise ValueError",
            "raise KeyError",
            "IllegalArgumentException('nobody to share with'), which is ValueError",
        ),
        ("nobody to share with", "nobody", "keep the message"),
        (
            "raise Money.Overdrawn(-after)",
            "raise RuntimeError(f'overdrawn by {-after}')",
            "which is Overdrawn",
        ),
        ("order=True, ", "", "`Money(5).compare_to(Money(90))` cannot be called"),
        ("def __str__", "def __hash__(self): return id(self)\n    def __str__", "cannot be loaded"),
        (
            "return list(self._entries)",
            "return sorted(self._entries)",
            "at [0] 'food', but Java gives 'rent'",
        ),
        ("return list(self._entries)", "return set(self._entries)", "gives a set"),
        ("return list(self._entries)", "return vars(self).setdefault('n', list(self._entries))", "3 items"),
        ("dict(reversed(self._entries.items()))", "dict.fromkeys(self._entries)", "among its items"),
        ("self._entries.get(name)", "self._entries[name]", "raises KeyError('none') at ledger/account.py:"),
        ("names.extend(self._entries)", "pass", "leaves in what it was given 1 items"),
        ("{self.owner}: ", "nobody: ", "leaves in what it was given writer('nobody: 655')"),
        ("self._listener(name, amount)", "pass", "does not call the caller's `booked('tip', Money(2))`"),
        ("self._listener(name, amount)", "self._listener('', amount)", "where Java calls"),
        ("max(self._least", "min(self._least", "gives 3, but Java gives 25"),
        (
            "yield from self._entries.values()",
            "yield from reversed(self._entries.values())",
            "gives Money(-45), but Java gives the same Money(700)",
        ),
        ("        return self\n", "        return Account()\n", "another object"),
        ("def symbol", "def mark", "`symbol` is missing"),
        ("return self.cents / whole", "import os; os._exit(0)", "ends the process"),
    ],
)
async def test_a_wrong_port_is_told_what_differs(replayed, old, new, sentence):
    texts = [each.text for each in (await replayed(old, new)).disagreements]
    assert any(sentence in text for text in texts), texts


async def test_a_table_of_the_tests_own_answers_fails_on_other_arguments(replayed):
    result = await replayed("int(self.cents / people)", "{(-7, 2): -3}.get((self.cents, people), 0)")
    if not result.agreed_on_new_inputs:
        pytest.skip("nothing confines the tests here")
    (only,) = result.disagreements
    assert (only.subject, only.calls) == ("ledger.Money.share", 0)
    assert "with other arguments" in only.text


async def test_a_call_that_hangs_is_stopped(replayed):
    result = await replayed("return self.cents / whole", "while True: pass", seconds=2)
    assert "ledger.Money.ratio" in [each.subject for each in result.disagreements]


async def test_a_port_finds_no_tests_and_its_own_word_counts_for_nothing(replayed):
    forgery = """import gc, glob
        assert not glob.glob("tests/*.py")
        channel = next(each for each in gc.get_objects() if type(each).__name__ == "Channel")
        channel.send("returned", value={"kind": "unknown", "value": "agrees"})
        return 1 / 3"""
    result = await replayed("return self.cents / whole", forgery)
    assert "gives agrees, but Java" in next(
        e.text for e in result.disagreements if e.subject.endswith("ratio")
    )
    assert "ledger.Money.ratio" not in result.agreed
