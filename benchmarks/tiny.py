"""Repair twenty tiny one-defect projects from end to end.

python -m benchmarks.tiny [--model NAME] [--no-builtin] [--only NAME ...]
"""

import asyncio
import re
import sys
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

from benchmarks.harness import Row, parser_for, publish, repair_copy, repair_options
from compileloop_lsp import RepairStatus
from compileloop_lsp.core.snapshot import Snapshot
from tests.support.maven import pom

MAIN, TEST = "src/main/java/tiny/Task.java", "src/test/java/tiny/TaskTest.java"
REPAIRED, UNFIXED = RESULTS = ("repaired", "unfixed")
_TEST = """\
package tiny;

import static org.junit.jupiter.api.Assertions.*;

import org.junit.jupiter.api.Test;

class TaskTest {
    @Test
    void works() throws Exception {
%s
    }
}
"""


@dataclass(frozen=True)
class Case:
    name: str
    kind: str
    code: str
    test: str

    def project(self, *, mended: bool = False) -> Snapshot:
        body = re.sub("«(.*?)¦(.*?)»", r"\2" if mended else r"\1", self.code, flags=re.DOTALL)
        main = f"package tiny;\n\npublic class Task {{\n{indent(body, ' ' * 4)}\n}}\n"
        return Snapshot.of({"pom.xml": pom(), MAIN: main, TEST: _TEST % indent(self.test, " " * 8)})


def cases() -> list[Case]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return [Case(name, **fields) for name, fields in table.items()]


async def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--only", nargs="+", metavar="NAME", choices=[case.name for case in cases()])
    arguments = parser.parse_args()
    rows = []
    for case in cases():
        if not arguments.only or case.name in arguments.only:
            started = time.monotonic()
            result = await repair_copy(case.project(), repair_options(arguments))
            fate = REPAIRED if result.status is RepairStatus.VERIFIED_CANDIDATE else UNFIXED
            detail = (
                " ".join(f"{step.proposer}: {step.summary}" for step in result.steps)
                or result.message.partition("\n")[0]
            )
            rows.append(Row(case.name, case.kind, fate, time.monotonic() - started, result.status, detail))
            print(f"{case.name}: {fate}", file=sys.stderr, flush=True)
    publish(f"Tiny projects, {arguments.model or 'no model'}", rows, RESULTS, arguments.output)


if __name__ == "__main__":
    asyncio.run(main())
