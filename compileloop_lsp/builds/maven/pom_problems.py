"""Failures of the pom, of dependencies and of plugins, placed on the pom."""

import itertools
import posixpath
import re
from dataclasses import replace

from compileloop_lsp.builds.javac import WRONG_RELEASE
from compileloop_lsp.builds.maven.events import Failure, PluginRun, PomProblem
from compileloop_lsp.builds.maven.poms import POM, parent_that_builds
from compileloop_lsp.builds.places import Places
from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.report import Category, Problem
from compileloop_lsp.core.text import Span

_UNRESOLVED = re.compile(
    r"Resolution|Resolver|NotFound(?<!ClassNotFound)(?<!FileNotFound)|Transfer|Unresolvable"
)
_TESTS_FAILED = re.compile(r"There (are|were) test failures")
_ARTIFACT_ID = re.compile(r"<artifactId>\s*([^<\s]+)\s*</artifactId>")
_JAVA_VERSION = re.compile(
    r"<[\w.-]*(?:release|source|target|java|jdk)[\w.-]*>\s*([^<\s]+)\s*</", re.IGNORECASE
)
_DEPENDENCY_REMEDY = "\nCheck its coordinates, your network, and the repositories in your Maven settings."
_OFFLINE_REMEDY = "\nThe build is offline. Run it once with the network, to fetch what it needs."
_LONGEST_MESSAGE = 4000


def failure_problems(
    failure: Failure, step: PluginRun | None, details: list[str], layout: Layout, places: Places
) -> list[Problem]:
    """`details` are the error lines that the failing plugin printed."""
    if failure.pom_problems:
        return [
            Problem(_pom_category(problem), problem.message, path, places.line(path, max(problem.line, 1)))
            for problem in failure.pom_problems
            for path in [places.file(problem.file) or POM]
        ]
    category = _category(failure.causes)
    if category is Category.BUILD and step and (step.kind == "test" or _TESTS_FAILED.search(failure.message)):
        category = Category.TEST  # the tests could not run, or their runner leaves no reports that we know
    parts = [failure.message.strip(), *([failure.detail.strip()] if failure.detail else details)]
    message = "\n".join(part for part in parts if part == parts[0] or part not in parts[0])[:_LONGEST_MESSAGE]
    if category is Category.DEPENDENCY:
        message += _remedy(message, places)
    culprit = step.plugin if step and category is not Category.DEPENDENCY else message
    return [on_pom(Problem(category, message, module=failure.module), layout, places, culprit)]


def on_pom(problem: Problem, layout: Layout, places: Places, culprit: str = "") -> Problem:
    """Place `problem` on the Java version that javac refuses, the artifact that `culprit` names, or `project`."""
    folder = next((module.folder for module in layout.modules if module.name == problem.module), "")
    poms = [path for path in (posixpath.join(folder, POM), POM) if path in places.snapshot.files]
    own_name = (problem.module or "").rpartition(":")[2]
    named = [name for name in re.split(r"[\s:,'()]+", culprit) if name != own_name]
    sought = [(_ARTIFACT_ID, named)]
    if release := WRONG_RELEASE.search(problem.message):
        sought.insert(0, (_JAVA_VERSION, [release[1]]))
    for (element, values), path in itertools.product(sought, poms):
        declared = {found[1]: found for found in element.finditer(places.snapshot.text(path))}
        if found := next((declared[value] for value in values if value in declared), None):
            return replace(problem, path=path, span=Span(*found.span(1)))
    start = max(places.snapshot.text(poms[0]).find("<project"), 0)
    return replace(problem, path=poms[0], span=Span(start, start + len("<project")))


def _remedy(message: str, places: Places) -> str:
    if parent := parent_that_builds(places.user_root, message):
        return f"\nIt is another module of {parent}. Open that folder, so that both are built."
    return _OFFLINE_REMEDY if "in offline mode" in message else _DEPENDENCY_REMEDY


def _pom_category(problem: PomProblem) -> Category:
    about_a_dependency = re.match(r"'[\w.]*dependencies\.dependency\.", problem.message)
    return Category.DEPENDENCY if about_a_dependency else _category([problem.cause])


def _category(causes: list[str]) -> Category:
    return Category.DEPENDENCY if any(map(_UNRESOLVED.search, causes)) else Category.BUILD
