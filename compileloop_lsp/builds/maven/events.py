"""What the Maven listener wrote down."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from compileloop_lsp.builds.journal import Journal
from compileloop_lsp.core.layout import Dependency, ManagedVersions
from compileloop_lsp.core.report import Stamp


class _Event(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class Setting(_Event):
    """An element of a plugin's configuration."""

    name: str = ""
    value: str = ""
    children: list["Setting"] = []

    def child(self, name: str) -> "Setting":
        return next((child for child in self.children if child.name == name), Setting())

    def values(self, name: str) -> tuple[str, ...]:
        return tuple(child.value for child in self.child(name).children if child.value)


class SourceFacts(_Event):
    roots: list[str]
    resources: list[str]
    compiler: Setting
    others: list[Setting] = []  # of the compiler's further executions
    processors: list[str]


class ModuleFacts(_Event):
    name: str
    folder: str
    build_folder: str
    test_output: str
    selected: bool
    needs: list[str]
    needed_by_main: list[str] = []  # direct dependencies in any scope but `test`
    test_jars: list[str] = []  # direct dependencies of which it gets more than the main jar
    relocations: dict[str, str] = {}
    main: SourceFacts
    test: SourceFacts
    jars: list[Dependency]
    resolved: bool  # all its jars and processors
    executions: list[tuple[str, str, str]]  # plugin, id, and the phase if the pom names one
    properties: dict[str, str]
    surefire: Setting
    jdk: str = ""
    main_output: str = ""
    version: str = ""
    pom: str = ""
    plugins: list[str] = []  # as `group:artifact`


class PomProblem(_Event):
    file: str = ""
    line: int = 0
    message: str = ""
    cause: str = ""


class Failure(_Event):
    message: str
    detail: str = ""
    module: str | None = None
    causes: list[str] = []
    pom_problems: list[PomProblem] = []


class PluginRun(_Event):
    """One execution of a plugin's goal."""

    id: int
    module: str
    kind: str  # compile, testCompile, test or other
    plugin: str
    goal: str
    ended: bool = False
    failure: Failure | None = None
    reports: list[str] = []  # the XML of a style check that failed
    inputs: list[str] = []  # the sources that it gave to a compiler
    opened: list[str] | None = None  # the files that its tests read

    @property
    def compiles(self) -> bool:
        """With javac or, by the name of its goal, with another compiler."""
        return self.goal.lower().replace("-", "") in ("compile", "testcompile")


@dataclass
class Events:
    """Grows as `update` reads what the listener has added to its journal."""

    journal: Journal
    started: bool = False
    finished: bool = False
    refusal: str | None = None
    stacks: str | None = None
    repository: Path | None = None  # the local one
    modules: dict[str, ModuleFacts] = field(default_factory=dict)
    managed: list[ManagedVersions] = field(default_factory=list)
    steps: dict[int, PluginRun] = field(default_factory=dict)
    succeeded: set[str] = field(default_factory=set)
    failures: list[Failure] = field(default_factory=list)
    stamps: dict[str, Stamp] = field(default_factory=dict)

    @property
    def running(self) -> list[PluginRun]:
        return [step for step in self.steps.values() if not step.ended]

    def update(self) -> None:
        for line in self.journal.new_lines():
            try:
                self._add(json.loads(line))
            except (ValueError, KeyError):
                self.refusal = "The Maven listener's report is damaged. Check that the disk is not full."

    def _add(self, event: dict[str, Any]) -> None:
        match event["event"]:
            case "started":
                self.started = True
            case "refused":
                self.refusal = event["reason"]
            case "stacks":
                self.stacks = event["text"]
            case "read":
                self.stamps[event["file"]] = tuple(event["stamp"]) if "stamp" in event else None
            case "repository":
                self.repository = Path(event["folder"])
            case "module":
                self.modules[event["name"]] = ModuleFacts.model_validate(event)
            case "managed":
                self.managed.append(ManagedVersions(tuple(event["modules"]), event["versions"]))
            case "step":
                self.steps[event["id"]] = PluginRun.model_validate(event)
            case "stepEnded":
                step = self.steps[event["id"]]
                step.ended = True
                step.failure = Failure.model_validate(event["failure"]) if "failure" in event else None
                step.reports = event.get("reports", [])
                step.inputs, step.opened = event.get("inputs", []), event.get("opened")
            case "succeeded":
                self.succeeded.add(event["module"])
            case "finished":
                self.finished = True
                self.failures = [Failure.model_validate(failure) for failure in event["failures"]]
