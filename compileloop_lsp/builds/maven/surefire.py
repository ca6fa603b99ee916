"""What Surefire does beside JUnit's reports: failures that only its console shows, and the jars that it adds."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice, takewhile

from compileloop_lsp.builds.junit.reports import Case
from compileloop_lsp.builds.junit.results import TestResults, out_of_memory
from compileloop_lsp.builds.maven.console import untagged
from compileloop_lsp.builds.maven.events import ModuleFacts, PluginRun
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.layout import Dependency
from compileloop_lsp.core.report import TestId, TestStatus

_FAILED = re.compile(r"(?P<name>\S.*?) (?:-- | )?Time elapsed: [\d.,]+ s(?:ec)? +<<< (?:FAILURE|ERROR)!$")
_METHOD_THEN_CLASS = re.compile(r"(?P<name>[^(]+)\((?P<suite>[\w$]+(?:\.[\w$]+)+)\)$")  # Surefire 2
_CLASS_THEN_METHOD = re.compile(r"(?P<suite>[\w$.]+)\.(?P<name>[^.(\[]+(?:[(\[].*)?)$")
_SUITE = re.compile(r"Tests run: .*<<< (?:FAILURE|ERROR)! +-+ in (\S+)$|Running (\S+)$")
_THROWN = re.compile(r"([\w$]+(?:\.[\w$]+)+)(?:: ?|$)")
_RUNNING = re.compile(r"^(?:\[INFO\] )?Running (\S+)$")
_LONGEST_TRACE = 400
USUAL_TESTS = ("**/Test*.java", "**/*Test.java", "**/*Tests.java", "**/*TestCase.java")
NESTED_CLASSES = ("**/*$*",)
_OTHER_CHOICES = ("suiteXmlFiles", "dependenciesToScan", "testClassesDirectory", "test", "includesFile")
_ADDED = {
    "junit-platform-launcher": "junit-platform-commons",
    "junit-platform-engine": "junit-platform-commons",
    "junit-jupiter-engine": "junit-jupiter-api",
}


class SurefireResults(TestResults):
    def add_printed(self, console: list[str], module: str) -> None:
        for case in _printed_failures(console):
            if TestId(module, case.suite, case.name) not in self.statuses:
                self.add(case, module)

    def add_crash(self, step: PluginRun, console: list[str]) -> bool:
        """Blame the class that was running when the tests' JVM ended. It left no report."""
        text = f"{step.failure.message}\n{step.failure.detail}" if step.failure else ""
        if killed := re.search(r"Process Exit Code: (137|143)\b", text):
            raise InfrastructureError(
                f"The tests' JVM was killed (status {killed[1]}), perhaps for lack of memory.",
                remedy="Try again.",
            )
        running = _last_started(console) if "error in the forked process" in text else None
        if running and (case := out_of_memory(running, "", text)):
            self.add(case, step.module)
            return True
        if named := re.search(r"Crashed tests:\s*(\S+)", text):
            suite: str | None = named[1]
        else:
            suite = None if step.ended else _last_started(console)
        if suite:
            message = (
                "The tests' JVM ended while this class ran: it called System.exit, crashed or was killed."
            )
            self.add(Case(suite, "", TestStatus.FAILED, message=message), step.module)
        return bool(suite)

    def add_hang(self, step: PluginRun, console: list[str], stacks: str, message: str) -> bool:
        """Blame the test that was running when time ran out."""
        if self.add_stuck(step.module, stacks, message):
            return True
        if suite := _last_started(console):
            self.add(Case(suite, "", TestStatus.FAILED, message=message, hung=True), step.module)
        return bool(suite)


def added_jars(dependencies: Sequence[Dependency], resolved: Collection[str]) -> Iterator[str]:
    """The parts of JUnit that Surefire adds: in the project's own version, else as this build `resolved` them."""
    own = {dependency.artifact: dependency for dependency in dependencies}
    for artifact, sibling in _ADDED.items():
        if artifact not in own and (like := own.get(sibling)):
            exact = f"{artifact}-{like.version}.jar"
            used = [
                jar for jar in resolved if jar.endswith(".jar") and f"{artifact}-" in os.path.basename(jar)
            ]
            # A build that ran no test has resolved none of them.
            beside = os.path.normpath(os.path.join(like.jar, "../../..", artifact, like.version, exact))
            same_version = [jar for jar in used if jar.endswith(exact)]
            yield from (same_version or ([beside] if os.path.isfile(beside) else used))[:1]


def runs_more(facts: ModuleFacts, goal: str) -> bool:
    """Whether the build may run other tests than those that Surefire's usual execution includes."""
    for name in _OTHER_CHOICES:
        setting, properties = facts.surefire.child(name), facts.properties
        if setting.value or setting.children or properties.get(name) or properties.get(f"surefire.{name}"):
            return True
    includes = facts.surefire.values("includes")
    if (includes and not source_patterns(includes)) or facts.properties.get("surefire.includes"):
        return True
    for plugin, name, phase in facts.executions:
        if plugin == "maven-surefire-plugin" and name != "default-test" and phase in ("", "test"):
            return True
        is_late = plugin in ("maven-surefire-plugin", "maven-failsafe-plugin") and name != "default-test"
        if is_late and phase != "none" and (goal == "verify" or phase == "test"):
            return True
    return False


def source_patterns(given: Sequence[str], usual: tuple[str, ...] = ()) -> tuple[str, ...]:
    """Surefire's patterns for classes, as Ant patterns for their sources. None if they say more than those can."""
    parts = [part.strip() for pattern in given for part in pattern.split(",") if part.strip()]
    if any(re.search(r"[%!#]|\$\{", part) for part in parts):
        return ()
    stems = (re.sub(r"\.(?:java|class|\*)$", "", part).replace(".", "/") for part in parts)
    return tuple(f"**/{stem}" + ".java" * (not stem.endswith(("**", "/"))) for stem in stems) or usual


def _last_started(console: list[str]) -> str | None:
    return next((found[1] for found in map(_RUNNING.match, reversed(console)) if found), None)


def _printed_failures(lines: list[str]) -> Iterator[Case]:
    suite = ""
    for at, line in enumerate(lines):
        content = untagged(line)
        if named := _SUITE.match(content):
            suite = named[1] or named[2]
        elif (
            content.endswith("!")
            and not content.startswith("Tests run: ")
            and (failed := _FAILED.match(content))
        ):
            following = islice(lines, at + 1, at + _LONGEST_TRACE)
            trace = "\n".join(takewhile(lambda text: not _ends_trace(text), following))
            thrown = _THROWN.match(trace.partition("\n")[0])
            message = re.split(r"\n[ \t]+at ", trace[thrown.end() if thrown else 0 :])[0]
            own_suite, name = _names(failed["name"].strip(), suite)
            yield Case(own_suite, name, TestStatus.FAILED, thrown[1] if thrown else "", message, trace)


def _ends_trace(line: str) -> bool:
    return untagged(line) != line or "<<< " in line or line.startswith(("Running ", "Results :"))


def _names(printed: str, suite: str) -> tuple[str, str]:
    if printed == suite:
        return suite, ""
    found = _METHOD_THEN_CLASS.match(printed) or _CLASS_THEN_METHOD.match(printed)
    return (found["suite"], found["name"]) if found else (suite, printed)
