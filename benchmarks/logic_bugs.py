"""Plant seeded logic bugs in a green Maven project, one at a time, and see how many the search repairs.

python -m benchmarks.logic_bugs PROJECT --count 20 --seed 1
"""

import asyncio
import random
import statistics
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing
from itertools import cycle, islice, pairwise
from pathlib import Path

from benchmarks.harness import Row, parser_for, publish, repair_options
from benchmarks.injected import DIFFERENT, RESTORED, RESULTS, UNFIXED, Defect, is_restored, repair_fully
from benchmarks.referee import Referee
from benchmarks.slips import Change, Tokens
from compileloop_lsp import Outcome, Task
from compileloop_lsp.builds.mirror import MirrorPool
from compileloop_lsp.core.errors import Unrepairable
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.text import Lines
from compileloop_lsp.engine.api import open_project
from compileloop_lsp.languages.jvm.compiler import Compiler
from compileloop_lsp.languages.jvm.runner.worker import JvmRunners
from compileloop_lsp.languages.jvm.search.edits import java_search
from compileloop_lsp.languages.jvm.syntax.lexer import tokenize
from compileloop_lsp.search.proposer import SearchProposer
from compileloop_lsp.system.host import HostExecutor

_TRIES_PER_BUG = 8


def _exchanged(*pairs: str) -> Callable[[Tokens], Iterator[Change]]:
    table = dict(pair.split() for pair in pairs)
    return lambda tokens: ((t.start, t.end, table[t.text]) for t in tokens if t.text in table)


def _boundary(tokens: Tokens) -> Iterator[Change]:
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        spaced = before.end < token.start and token.end < after.start  # unlike the brackets of a generic type
        if spaced and token.text in ("<", "<=", ">", ">="):
            yield token.start, token.end, token.text[0] + "=" * (len(token.text) == 1)


def _literal(tokens: Tokens) -> Iterator[Change]:
    yield from ((t.start, t.end, str(int(t.text) + 1)) for t in tokens if t.text.isdigit())
    yield from _exchanged("true false", "false true")(tokens)


def _other_variable(tokens: Tokens) -> Iterator[Change]:
    uses = [
        token
        for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False)
        if token.kind == "name" and before.text in ("(", ",", "[") and after.text in (")", ",", "]")
    ]
    return ((b.start, b.end, a.text) for a, b in pairwise(uses) if a.text != b.text)


def _swapped_arguments(tokens: Tokens) -> Iterator[Change]:
    for opening, first, comma, second, closing in zip(*(tokens[i:] for i in range(5)), strict=False):
        if opening.text in "(," and comma.text == "," and closing.text in ",)" and first.text != second.text:
            yield first.start, second.end, f"{second.text}, {first.text}"


def _lost_statement(tokens: Tokens) -> Iterator[Change]:
    for at, (before, first, second) in enumerate(zip(tokens, tokens[1:], tokens[2:], strict=False)):
        if before.text in (";", "{", "}") and first.kind == "name" and second.text in (".", "(", "=", "++"):
            end = next((token for token in tokens[at + 1 :] if token.text in (";", "{")), None)
            if end and end.text == ";":
                yield first.start, end.end, ""


# They know tokens only, and share no code with the search's edits.
BUGS: dict[str, Callable[[Tokens], Iterator[Change]]] = {
    "boundary": _boundary,
    "condition": _exchanged("== !=", "!= ==", "&& ||", "|| &&"),
    "arithmetic": _exchanged("+ -", "- +", "* /", "+= -=", "++ --", "-- ++"),
    "lost-negation": lambda tokens: ((t.start, t.end, "") for t in tokens if t.text == "!"),
    "literal": _literal,
    "other-variable": _other_variable,
    "other-method": _exchanged(
        "min max",
        "max min",
        "startsWith endsWith",
        "indexOf lastIndexOf",
        "equals equalsIgnoreCase",
        "add remove",
    ),
    "swapped-arguments": _swapped_arguments,
    "lost-statement": _lost_statement,
}


async def bugs(
    referee: Referee, green: Report, seed: int, count: int
) -> AsyncIterator[tuple[Defect, Report]]:
    """The kinds take turns. A bug that does not compile, or that no test notices, is drawn again."""
    chance, snapshot, planted = random.Random(seed), green.snapshot, set()
    for kind in islice(cycle(chance.sample(sorted(BUGS), len(BUGS))), count * len(BUGS)):
        places = [
            (path, change)
            for path, lines in sorted(referee.covered.items())
            for numbering in [Lines(snapshot.text(path))]
            for change in BUGS[kind](tokenize(numbering.text))
            if numbering.line_of(change[0]) in lines and (path, change) not in planted
        ]
        for path, (start, end, new) in chance.sample(places, min(len(places), _TRIES_PER_BUG)):
            text = snapshot.text(path)
            broken = snapshot.with_texts({path: text[:start] + new + text[end:]})
            report = await referee.report(broken)
            if report and report.errors:
                name = f"{kind} in {Path(path).name}:{Lines(text).line_of(start) + 1}"
                planted.add((path, (start, end, new)))
                yield Defect(kind, name, broken), report
                count -= 1
                break
        if not count:
            return


async def repair_quickly(
    search: SearchProposer, failed: Report, green: Report, referee: Referee
) -> tuple[str, str, str]:
    """The search alone, judged by the tests in a worker and not by Maven."""
    notes: list[str] = []
    try:
        async with aclosing(search.propose(Task(failed, failed.errors[0], note=notes.append))) as candidates:
            async for candidate in candidates:
                if candidate.confidence.is_guess:
                    continue
                repaired = candidate.patch.apply(failed.snapshot)
                if is_restored(repaired, green.snapshot):
                    return RESTORED, " ".join(notes), candidate.summary
                if (report := await referee.report(repaired)) and not report.errors:
                    return DIFFERENT, " ".join(notes), candidate.summary
    except Unrepairable as reason:
        notes.append(str(reason))
    return UNFIXED, " ".join(notes), ""


async def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--search-timeout", type=float, default=60, help="as for `compileloop repair`")
    parser.add_argument(
        "--end-to-end",
        type=int,
        metavar="N",
        help="run only the first N bugs through the whole product (default: all). For the others, ask the "
        "search directly, and run the tests in a worker instead of Maven",
    )
    arguments = parser.parse_args()
    options = {**repair_options(arguments), "search_timeout": arguments.search_timeout}
    executor, mirrors, rows = HostExecutor(), MirrorPool(arguments.project.resolve()), []
    async with (
        aclosing(open_project(arguments.project, **options)) as project,
        aclosing(Compiler(executor, print)) as compiler,
    ):
        green = await project.build(await project.snapshot(), Tests.ALL, lambda step: None)
        if green.outcome is not Outcome.PASSED or not green.tests:
            print(f"{arguments.project} must pass its tests first: {green.summary}", file=sys.stderr)
            return 1
        module = statistics.mode(test.module for test in green.tests)
        async with Referee.open(JvmRunners(compiler, executor, mirrors), green, module) as referee:
            search = java_search(compiler, executor, mirrors, referee, arguments.search_timeout)
            async for defect, failed in bugs(referee, green, arguments.seed, arguments.count):
                started = time.monotonic()
                if arguments.end_to_end is None or len(rows) < arguments.end_to_end:
                    result, reason, detail = await repair_fully(defect, green.snapshot, options)
                else:
                    result, reason, detail = await repair_quickly(search, failed, green, referee)
                rows.append(Row(defect.name, defect.kind, result, time.monotonic() - started, reason, detail))
                print(f"{len(rows)}. {defect.name}: {result}. {reason} {detail}", file=sys.stderr, flush=True)
    title = f"Logic bugs injected into {arguments.project.resolve().name}, seed {arguments.seed}"
    publish(title, rows, RESULTS, arguments.output)
    return 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
