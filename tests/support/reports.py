"""Reports made by hand, for the decisions that depend on nothing else."""

from types import SimpleNamespace

from compileloop_lsp.core.layout import Layout, Module, SourceSet
from compileloop_lsp.core.report import Category, Outcome, Phase, Problem, Report, TestId, TestStatus
from compileloop_lsp.languages.jvm.runner.finder import JavaTestFinder
from compileloop_lsp.languages.jvm.syntax.language import Java

JAVA_READER = SimpleNamespace(
    language=Java(), finder=JavaTestFinder(), build_files=("pom.xml",), lenient_settings=lambda snapshot: []
)
LAYOUT = Layout((Module("m", "", SourceSet(("src/main/java",)), SourceSet(("src/test/java",))),))


def results(**statuses):
    return {TestId("m", "T", name): TestStatus(status) for name, status in statuses.items()}


def report_of(snapshot, tests=None, problems=(), **fields):
    failures = [
        Problem(Category.TEST, "wrong", "src/test/java/T.java", test=test, module="m")
        for test, status in (tests or {}).items()
        if status is TestStatus.FAILED
    ]
    phase = Phase.COMPILE if problems else Phase.TEST if failures else Phase.DONE
    defaults = {"outcome": Outcome.PASSED if phase is Phase.DONE else Outcome.FAILED, "phases": {"m": phase}}
    return Report(
        snapshot,
        problems=(*problems, *failures),
        tests=tests or {},
        layout=LAYOUT,
        tool="Maven",
        **defaults | fields,
    )
