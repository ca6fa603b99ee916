"""The build tools, their languages and their settings. No other code chooses by the tool."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from compileloop_lsp.builds.gradle.launcher import GradleSettings
from compileloop_lsp.builds.gradle.tool import Gradle
from compileloop_lsp.builds.junit.results import failure_reader
from compileloop_lsp.builds.maven.launcher import MavenSettings
from compileloop_lsp.builds.maven.tool import Maven
from compileloop_lsp.builds.pytest.on_save import PytestSaveRunner
from compileloop_lsp.builds.pytest.runner import open_runner
from compileloop_lsp.builds.pytest.tool import Pytest, PytestSettings
from compileloop_lsp.builds.tool import BuildTool
from compileloop_lsp.languages.jvm.support import JavaSupport
from compileloop_lsp.languages.python.support import PythonSupport
from compileloop_lsp.languages.support import LanguageContext, LanguageSupport

# A folder that suits several goes to the first, and so does one that suits none.
BUILD_TOOLS: dict[type[BuildTool], Callable[[Any, LanguageContext], LanguageSupport]] = {
    Maven: lambda tool, context: JavaSupport(context, partial(failure_reader, tool.root)),
    Gradle: lambda tool, context: JavaSupport(context, partial(failure_reader, tool.root)),
    Pytest: lambda tool, context: PythonSupport(
        context,
        partial(open_runner, tool.launcher),
        tool.launcher.ask_if_newer,
        PytestSaveRunner(tool.launcher),
    ),
}


class BuildSettings(MavenSettings, GradleSettings, PytestSettings):
    toolchain: Literal["maven", "gradle", "pytest"] | None = None
