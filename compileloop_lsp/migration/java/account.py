"""What an upgrade has proven, what it has not, and what is left to do by hand."""

import re
from collections.abc import Iterator

from compileloop_lsp.core.report import Report, TestStatus
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import listed, plural
from compileloop_lsp.core.wording import option
from compileloop_lsp.migration.java.knowledge import knowledge
from compileloop_lsp.migration.java.prescribing import said_by

_CHOOSES_A_JDK = re.compile(
    r"(?:^|/)(?:Dockerfile[^/]*|Jenkinsfile|\.java-version|\.sdkmanrc|\.tool-versions|system\.properties"
    r"|\.travis\.yml|\.gitlab-ci\.yml|azure-pipelines\.yml|jitpack\.yml|\.circleci/config\.yml"
    r"|\.github/workflows/[^/]+)$"
)
_NAMED_JAVA = re.compile(
    r"(?i)(?:jdk|jre|java|temurin|corretto|zulu)[a-z_. -]*?[:=-]?[ \['\"]*(?:1\.)?(\d{1,2})\b|\A(?:1\.)?(\d{1,2})\b"
)
_IN_ANOTHER_LANGUAGE = re.compile(r"(?:^|/)src/.*\.(?:kt|groovy|scala)$")
_OPENED = re.compile(r"--add-opens[= ]([\w.]+/[\w.]+)")
_MOST_NAMED = 12


def proven(before: Report, after: Report, release: int, jdk: str) -> Iterator[str]:
    yield f"{after.tool} passes on JDK {jdk}, from empty outputs."
    sources = plural(len(after.observed.releases), "source")
    yield f"The class files of {sources} are for Java {release}, and no source is left out."
    if passed := before.count(TestStatus.PASSED):
        yield f"Every test that passed before passes ({passed}), and none asks less."


def not_proven(after: Report, goal: str) -> Iterator[str]:
    has_tests = after.count(TestStatus.PASSED)
    yield (
        "Code that no test runs was only compiled."
        if has_tests
        else "No test ran: the code was only compiled."
    )
    if skipped := after.count(TestStatus.SKIPPED, TestStatus.ABORTED):
        yield f"{plural(skipped, 'test')} did not run, as before."
    if others := [path for path in after.snapshot.files if _IN_ANOTHER_LANGUAGE.search(path)]:
        yield f"The Java version of {plural(len(others), 'source')} in Kotlin, Groovy or Scala was not checked."
    if goal != "verify":
        yield f"The build ran as far as `{goal}`. {option('goal', 'verify')} also runs the steps after that."


def opened_by(before: Snapshot, after: Snapshot) -> list[str]:
    """The JDK's packages that a patch opens."""

    changed = after.paths_differing_from(before)

    def opened(snapshot: Snapshot) -> set[str]:
        return {package for path in changed for package in _OPENED.findall(snapshot.text_or_empty(path))}

    return sorted(opened(after) - opened(before))


def by_hand(before: Snapshot, after: Snapshot, release: int, old_jdk: int) -> Iterator[str]:
    if old_jdk < release:
        yield f"From now on, build and run it with a JDK {release} or newer."
    if packages := opened_by(before, after):
        yield (
            f"The tests pass only with --add-opens for {listed(packages, _MOST_NAMED)}. "
            "If the product reaches into these packages too, start it with the same options."
        )
    if paths := [path for path in after.files if _names_an_older_java(after, path, release)]:
        yield f"Name Java {release} in {listed(sorted(paths), _MOST_NAMED)}."


def advice_on(report: Report) -> list[str]:
    said = "\n".join(map(said_by, report.errors))
    return [
        each.text for each in knowledge().advice if each.symptom.search(report.log if each.in_log else said)
    ]


def _names_an_older_java(snapshot: Snapshot, path: str, release: int) -> bool:
    if not _CHOOSES_A_JDK.search(path):
        return False
    named = [int(one or other) for one, other in _NAMED_JAVA.findall(snapshot.text(path))]
    return any(5 <= each < release for each in named)
