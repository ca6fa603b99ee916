"""Which tests run a line, and the values that one of them sees there."""

from collections.abc import Collection
from contextlib import aclosing
from dataclasses import dataclass

from compileloop_lsp.core.errors import InfrastructureError, SettingsError
from compileloop_lsp.core.line_facts import Covering, Value, Values
from compileloop_lsp.core.report import TestId
from compileloop_lsp.core.secrets.filter import shown_value
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.affected.service import TestService
from compileloop_lsp.engine.gaps.finder import trace
from compileloop_lsp.engine.gaps.reach import Reach
from compileloop_lsp.engine.gaps.runners import Runners
from compileloop_lsp.engine.toolchain import Toolchain
from compileloop_lsp.system.secret_origins import secrets_of

_MOST_NAMED = 5


@dataclass(frozen=True)
class LineFactsService:
    """As `LineFacts` says."""

    tools: Toolchain
    service: TestService

    async def tests_covering(self, snapshot: Snapshot, path: str, line: int) -> Covering:
        await self._check_place(snapshot, path, [line])
        return await self._covering(snapshot, path, [line])

    async def values_at(
        self, snapshot: Snapshot, path: str, lines: Collection[int], test: TestId | str | None = None
    ) -> Values:
        await self._check_place(snapshot, path, lines)
        if snapshot.altered and not (await self.tools.protection()).guards_files_and_servers:
            raise InfrastructureError("This system cannot confine code that is not saved, so it was not run.")
        if test is None:
            covering = await self._covering(snapshot, path, lines)
            if not covering.tests and covering.unknown:
                raise InfrastructureError(f"The test worker cannot follow {covering.unknown[0]}.")
            chosen, case = next(iter(covering.tests), None), ""
        else:
            chosen, case = self._named(snapshot, test)
        if not chosen:
            return Values(None)
        board, alterer = self.service.board, self.tools.alterer
        if not (probe := await alterer.overlays(snapshot, board.layout).probe(path, lines)):
            return Values(chosen)
        runners = Runners(alterer, board, snapshot, board.layout)
        async with self.tools.builds.turn(), aclosing(runners):
            results = await runners.results(chosen, probe.overlay)
        wanted = [result for each, result in results.items() if each.name.endswith(case)] or [
            *results.values()
        ]
        if not wanted:
            raise InfrastructureError(f"The test worker cannot run {chosen}.")
        result = min(wanted, key=lambda each: (not each.seen, each.passed))
        source, mask, values = snapshot.lines(path), secrets_of(snapshot, board.layout).in_code, []
        for span, seen in sorted((probe.expressions[number], seen) for number, seen in result.seen.items()):
            expression = source.text[span.start : span.end]
            values.append(
                Value(source.line_of(span.start), span, mask(expression), shown_value(expression, seen))
            )
        return Values(chosen, tuple(values), result.passed)

    async def _check_place(self, snapshot: Snapshot, path: str, lines: Collection[int]) -> None:
        await self.service.run(snapshot, (), asked=not snapshot.altered)  # for the layout
        layout = self.service.board.layout
        if not layout.modules:
            raise InfrastructureError("The build has not described the project yet.", remedy="Build it once.")
        if path not in snapshot.files or not layout.is_main(path):
            raise SettingsError(f"{path} is no main source of the project.")
        if not lines or min(lines) < 0 or max(lines) >= len(snapshot.lines(path)):
            raise SettingsError(f"{path} has no such line.")

    async def _covering(self, snapshot: Snapshot, path: str, lines: Collection[int]) -> Covering:
        """Slow tests run only if no other runs the lines."""
        service, asked = self.service, not snapshot.altered

        def known() -> list[TestId]:
            return [
                *dict.fromkeys(t for line in sorted(lines) for t in service.covering(snapshot, path, line))
            ]

        await service.map_quick_tests(snapshot, asked=asked)
        if not known() and asked:
            await trace(service, snapshot, [path], lambda step: None, asked=asked)
        reach, tests = Reach(service, snapshot, [path]), known()
        failing = frozenset(reach.failing).intersection(tests)
        unknown = tuple(test for test in (*reach.unknown, *reach.blind) if test not in tests)
        return Covering(tuple(sorted(tests, key=lambda test: test not in failing)), failing, unknown)

    def _named(self, snapshot: Snapshot, test: TestId | str) -> tuple[TestId, str]:
        """With the set of parameters that the name ends in, if any."""
        name, bracket, case = str(test).partition("[")
        declared = self.service.declared(snapshot)
        if isinstance(test, TestId):
            found = [each for each in declared if each == self.tools.finder.function_of(test)]
        else:
            name = name.partition("(")[0].replace("#", ".")
            ending = [each for each in declared if str(each).endswith(name)]
            found = [each for each in ending if not str(each).removesuffix(name)[-1:].isalnum()] or ending
        if len(found) != 1:
            others = ", ".join(map(str, found[:_MOST_NAMED]))
            cause = f"Several tests are named {name}: {others}." if found else f"No test is named {name}."
            raise SettingsError(cause, remedy="Give the end of one test's full name.")
        return found[0], bracket + case
