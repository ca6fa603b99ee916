"""Opens drafts on a project, for a model or a coding agent."""

import re
from collections.abc import Iterable
from functools import partial

from compileloop_lsp.core.affected import AffectedTests
from compileloop_lsp.core.candidate import Task
from compileloop_lsp.core.line_facts import LineFacts
from compileloop_lsp.core.report import TestId
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.codebase import Codebase
from compileloop_lsp.models import Provider
from compileloop_lsp.models.draft.draft import Draft
from compileloop_lsp.models.endpoint import known_keys
from compileloop_lsp.models.proposer import ModelProposer

# Not `settings.xml`, `gradle.properties` and the like, which are where credentials are kept.
_BUILD_FILE = re.compile(
    r"(?:^|/)(?:pom\.xml|pyproject\.toml|requirements[\w-]*\.txt)$|\.(?:gradle|gradle\.kts|versions\.toml)$"
)


def model_proposer(project: Codebase, provider: Provider) -> ModelProposer:
    tools, drafts = project.tools, partial(open_draft, project)
    return ModelProposer(project.settings, provider, tools.language, tools.mend, tools.uses, drafts)


def open_draft(project: Codebase, task: Task) -> Draft:
    settings = project.settings
    policy = settings.policy(
        allow_test_changes=task.allow_test_changes, allow_build_changes=task.allow_build_changes
    )
    return Draft(task, _Bench(project), policy, known_keys(settings))


class _Bench:
    def __init__(self, project: Codebase) -> None:
        self._project, tools = project, project.tools
        self.language, self.compile, self.uses = tools.language, tools.compile, tools.uses
        self.library_class, self.layout_of = tools.library_class, tools.libraries_of
        self.edits_build, self.with_build_edits = bool(tools.library_files), tools.with_dependencies
        self.declared_libraries = tools.declared_libraries

    @property
    def tests(self) -> AffectedTests:
        return self._project.tests

    @property
    def line_facts(self) -> LineFacts:
        return self._project.line_facts

    def is_build_file(self, path: str) -> bool:
        return bool(_BUILD_FILE.search(path))

    async def test_names(self, snapshot: Snapshot) -> Iterable[TestId]:
        await self._project.tests.ready(snapshot)
        return self._project.tests.declared(snapshot)
