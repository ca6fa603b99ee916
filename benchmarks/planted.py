"""Plant seeded bugs in a finished port to Python, one at a time, and count those that the replay catches.

python -m benchmarks.planted JAVA PORT --count 30 --seed 1

A bug is one small edit of the main code. It counts if it changes behaviour, by this rule: every module still loads, and
one of the port's own tests that passed now fails or hangs. Those tests are then taken as changed to agree, so only the
replay is left. It has caught the bug if it finds more disagreements than on the port as it was. Edits that the port's
tests do not notice are replayed too, and counted apart. With `--count 0` it only replays the port.
"""

import argparse
import ast
import asyncio
import random
from collections.abc import Iterator, Sequence
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from compileloop_lsp.core.calls import Recording, Replay
from compileloop_lsp.core.port import PortedClass
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Outcome, Report, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.engine.toolchain import Toolchain
from compileloop_lsp.languages.jvm.runner.finder import JavaTestFinder
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.migration.python.plan import plan_of
from compileloop_lsp.verdict.calls.replay import replay

_TEST_SECONDS = 20
_OPERATORS: dict[type, type] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Add,
    ast.Div: ast.FloorDiv,
    ast.FloorDiv: ast.Div,
    ast.Mod: ast.FloorDiv,
    ast.LShift: ast.RShift,
    ast.RShift: ast.LShift,
    ast.BitAnd: ast.BitOr,
    ast.And: ast.Or,
    ast.Or: ast.And,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.Lt: ast.LtE,
    ast.LtE: ast.Lt,
    ast.Gt: ast.GtE,
    ast.GtE: ast.Gt,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
}


class Bug(NamedTuple):
    path: str
    node: ast.expr | ast.stmt
    new: str

    def planted_in(self, port: Snapshot) -> Snapshot:
        node, lines = self.node, port.text(self.path).encode().splitlines(keepends=True)
        assert node.end_lineno
        before = b"".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
        after = lines[node.end_lineno - 1][node.end_col_offset :] + b"".join(lines[node.end_lineno :])
        return replace(
            port.with_texts({self.path: before.decode() + self.new + after.decode()}), altered=True
        )

    def __str__(self) -> str:
        return f"{self.path}:{self.node.lineno}: {ast.unparse(self.node)[:70]} -> {self.new[:70]}"


def classes_of(report: Report, name: str) -> Sequence[PortedClass]:
    return plan_of(report.snapshot, report.layout, name, Java(), JavaTestFinder()).classes


def bugs_in(path: str, text: str) -> Iterator[Bug]:
    functions = [each for each in ast.walk(ast.parse(text)) if isinstance(each, ast.FunctionDef)]
    nodes = dict.fromkeys(node for each in functions for step in each.body for node in ast.walk(step))
    formatted = {part for node in nodes if isinstance(node, ast.JoinedStr) for part in ast.walk(node)}
    for node in nodes:
        if isinstance(node, ast.expr | ast.stmt) and node not in formatted and (new := _altered(node)):
            yield Bug(path, node, f"({new})" if isinstance(node, ast.expr) else new)


def _altered(node: ast.AST) -> str:
    match node:
        case ast.Constant(bool(truth)):
            return str(not truth)
        case ast.Constant(int(number) | float(number)):
            return str(number + 1)
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            return ast.unparse(ast.BinOp(left, _OPERATORS[type(operator)](), right))
        case ast.BoolOp(joiner, values):
            return ast.unparse(ast.BoolOp(_OPERATORS[type(joiner)](), values))
        case ast.Compare(left, [relation], others):
            return ast.unparse(ast.Compare(left, [_OPERATORS[type(relation)]()], others))
        case ast.UnaryOp(ast.Not() | ast.USub(), operand):
            return ast.unparse(operand)
        case ast.Expr(ast.Call()) | ast.AugAssign() | ast.Raise() | ast.Break() | ast.Continue():
            return "pass"
    return ""


async def _replayed(
    tools: Toolchain, port: Snapshot, recording: Recording, classes: Sequence[PortedClass]
) -> Replay:
    async with tools.running_port(port) as running:
        return await replay(recording, classes, running)


def _differences(result: Replay) -> set[tuple[str, int, int]]:
    return {(each.subject, each.calls, each.on_new_inputs) for each in result.disagreements}


def _show(result: Replay, recording: Recording) -> None:
    print(f"{result.total} calls: {result.agreeing} agree, {result.differing} differ.")
    print(f"{result.agreed_on_new_inputs} more agree on other arguments.")
    for line in (*recording.gaps, *(each.text for each in result.disagreements)):
        print(" ", line)
    for reason, count in result.not_compared.items():
        print(f"  {count} not compared: {reason}")


async def measure(java_root: Path, port_root: Path, count: int, seed: int) -> None:
    async with aclosing(open_project(java_root)) as java:
        report = await java.build(await java.snapshot(), Tests.ALL, lambda step: None)
        recording, classes = await java.tools.record(report, seed), classes_of(report, java_root.name)
    async with aclosing(open_project(port_root, timeout=_TEST_SECONDS)) as python:
        port, tools = await python.snapshot(), python.tools
        _show(before := await _replayed(tools, port, recording, classes), recording)
        built = await tools.check(port, Tests.ALL, lambda step: None)
        passed = [test for test, status in built.tests.items() if status is TestStatus.PASSED]
        paths = sorted({each.file for each in classes} & port.files.keys())
        bugs = [bug for path in paths for bug in bugs_in(path, port.text(path))]
        random.Random(seed).shuffle(bugs)
        counted, others = list[bool](), list[bool]()
        while bugs and len(counted) < count:
            altered = (bug := bugs.pop()).planted_in(port)
            after = await tools.check(altered, Tests.ALL, lambda step: None)
            hangs = after.outcome is Outcome.TIMED_OUT
            if not hangs and any(test not in after.tests for test in passed):
                continue  # a module does not load
            is_noticed = hangs or any(after.tests[test] is not TestStatus.PASSED for test in passed)
            is_caught = bool(
                _differences(await _replayed(tools, altered, recording, classes)) - _differences(before)
            )
            (counted if is_noticed else others).append(is_caught)
            print("bug " if is_noticed else "edit", "caught" if is_caught else "missed", bug, flush=True)
    print(f"The replay caught {sum(counted)} of {len(counted)} bugs.")
    print(f"It also caught {sum(others)} of {len(others)} edits that the port's own tests did not notice.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("java", type=Path)
    parser.add_argument("port", type=Path)
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    asyncio.run(measure(arguments.java.resolve(), arguments.port.resolve(), arguments.count, arguments.seed))


if __name__ == "__main__":
    main()
