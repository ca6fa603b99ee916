"""What the init script wrote down."""

import json
import time
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from compileloop_lsp.builds.journal import Journal
from compileloop_lsp.core.errors import InfrastructureError


class _Event(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Library(_Event):
    group: str
    artifact: str
    version: str
    jar: str


class SetFacts(_Event):
    """A source set."""

    name: str
    task: str  # that compiles it
    planned: bool  # the build would run that task
    roots: list[str]
    includes: list[str]
    excludes: list[str]
    resources: list[str]
    classes: str
    outputs: list[str]
    resolved: bool = False
    generates: bool = False  # a task that we do not know runs before the compiler
    release: int | None = None
    source: str | None = None
    target: str | None = None
    arguments: list[str] = []
    jdk: str | None = None
    class_path: list[str] = []
    runtime_path: list[str] = []
    processor_path: list[str] = []
    libraries: list[Library] = []
    runtime_libraries: list[Library] = []
    managed: dict[str, str] = {}
    platforms: list[str] = []


class TestFacts(_Event):
    """A Test task that the build would run."""

    task: str
    classes: list[str]
    folder: str
    properties: dict[str, str]
    environment: dict[str, str]
    arguments: list[str]
    runtime: list[str] = []
    includes: list[str] = []
    excludes: list[str] = []
    include_tags: list[str] = []
    exclude_tags: list[str] = []
    has_suites: bool = False  # TestNG's, which name the tests themselves


class ProjectFacts(_Event):
    path: str
    name: str
    folder: str
    build_file: str
    build_folder: str
    is_included: bool  # in another build, whose tests do not run
    plugins: list[str]
    sets: list[SetFacts]
    tests: list[TestFacts]
    formats: list[str] = []  # its tasks that rewrite sources
    enforces_format: bool = True  # in `check`
    checks_format: bool = False  # in this build


class TaskRun(_Event):
    task: str
    kind: Literal["compile", "test", "other"]
    outcome: str | None = None  # DONE, FAILED or Gradle's word for why it did nothing; None while it runs
    printed: str = ""  # by javac
    failure: list[str] = []  # the messages of the exception and its causes
    reports: list[str] = []  # the XML of a style check that failed
    inputs: list[str] = []  # the sources that it gave to a compiler
    opened: list[str] | None = None  # the files that its tests read


class CaseRun(_Event):
    task: str
    suite: str
    name: str
    result: Literal["SUCCESS", "FAILURE", "SKIPPED"] | None = None  # None while it runs
    exception: str = ""
    message: str = ""
    trace: str = ""
    output: str = ""


@dataclass
class Events:
    """Grows as `update` reads what the init script has added to its journal."""

    journal: Journal
    version: str = ""  # of Gradle, once it has started the build
    finished: bool = False
    projects: dict[str, ProjectFacts] = field(default_factory=dict)
    tasks: dict[str, TaskRun] = field(default_factory=dict)
    cases: list[CaseRun] = field(default_factory=list)
    running_cases: list[CaseRun] = field(default_factory=list)
    lost_jvms: dict[str, int] = field(
        default_factory=dict
    )  # by task: how many of its cases had ended by then
    jvm_errors: dict[str, str] = field(default_factory=dict)  # by task: the trace that ended a run of tests
    failures: list[list[str]] = field(default_factory=list)
    heard_at: float = 0

    @property
    def running(self) -> list[TaskRun]:
        return [task for task in self.tasks.values() if not task.outcome]

    def update(self) -> None:
        for line in self.journal.new_lines():
            self.heard_at = time.monotonic()
            try:
                self._add(json.loads(line))
            except (ValueError, KeyError) as error:
                raise InfrastructureError(
                    "Gradle's report is damaged.", remedy="Check that the disk is not full."
                ) from error

    def _add(self, event: dict[str, Any]) -> None:
        match event["event"]:
            case "start":
                self.version = event["version"]
            case "project":
                self.projects[event["path"]] = ProjectFacts.model_validate(event)
            case "task":
                self.tasks[event["task"]] = TaskRun.model_validate(event)
            case "case":
                case = CaseRun.model_validate(event)
                (self.cases if case.result else self.running_cases).append(case)
                begun = CaseRun(task=case.task, suite=case.suite, name=case.name)
                if case.result and begun in self.running_cases:
                    self.running_cases.remove(begun)
            case "jvm" if event["result"] == "SKIPPED":  # as Gradle closes all that a dead JVM left open
                self.lost_jvms[event["task"]] = sum(case.task == event["task"] for case in self.cases)
            case "jvm" if "trace" in event:
                self.jvm_errors[event["task"]] = event["trace"]
            case "end":
                self.finished, self.failures = True, event["failures"]
