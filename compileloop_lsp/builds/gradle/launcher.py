"""How Gradle is started: which one, and with which arguments."""

import os
import re
import sys
from pathlib import Path
from typing import Literal

from pydantic import field_validator

from compileloop_lsp.builds.tool import Strings, ToolSettings
from compileloop_lsp.core.errors import InfrastructureError, SettingsError
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.system.machine import Machine

OLDEST = (7, 4)
WRAPPER_SETTINGS = "gradle/wrapper/gradle-wrapper.properties"
TASKS = {"test": ("test",), "package": ("test", "assemble"), "verify": ("check",)}
OWN_ARGUMENTS = (
    "--continue",  # so that one module's failure hides nothing of the others
    "--console=plain",
    "--warning-mode=summary",  # the init script uses listeners that Gradle has deprecated
    # A cached result is no evidence, and nothing of ours may enter the user's caches or be published.
    "--no-build-cache",
    "--no-configuration-cache",
    "-Dorg.gradle.unsafe.isolated-projects=false",
    "--no-scan",
    "--no-configure-on-demand",
    "--no-watch-fs",  # the copy changes between builds faster than Gradle hears of it
    "-Pkotlin.compiler.execution.strategy=in-process",  # Kotlin's daemon would be the user's
)
# The folders of Gradle's user home that it fills itself. The home also holds the user's settings and init scripts.
_CACHES = (
    "caches",
    "native",
    "jdks",
    ".tmp",
    "workers",
    "notifications",
    "wrapper",
    "daemon",
    "kotlin-profile",
)
_PUBLISHES = re.compile(r"(.*:)?(publish\w*|upload\w*|release|jib|bootBuildImage)|--scan")
_LEAVES_THE_COPY = re.compile(
    r"-[pbcg].*|--(project-dir|build-file|settings-file|gradle-user-home|include-build)(=.*)?"
)
_BUILDS_NOTHING = re.compile(
    r"-[mtvh]|--(dry-run|test-dry-run|continuous|foreground|stop|status|version|help)"
)
_TAKES_A_VALUE = ("-x", "--exclude-task", "--tests")


class GradleSettings(ToolSettings):
    goal: Literal["test", "package", "verify"] = "test"
    gradle_args: Strings = ()

    @field_validator("gradle_args")
    @classmethod
    def _build_only_the_copy(cls, value: tuple[str, ...]) -> tuple[str, ...]:
        for before, argument in zip(("", *value), value, strict=False):
            for pattern, harm in (
                (_PUBLISHES, "would publish unaccepted code"),
                (_LEAVES_THE_COPY, "points Gradle away from the private copy"),
                (_BUILDS_NOTHING, "keeps Gradle from finishing one build"),
            ):
                if before not in _TAKES_A_VALUE and pattern.fullmatch(argument):
                    raise SettingsError(f"The Gradle argument {argument} {harm}.", remedy="Remove it.")
        return value


async def find_gradle(executor: Machine, snapshot: Snapshot, root: Path) -> tuple[str, ...]:
    """The project's wrapper in the folder `root`, else the installed Gradle."""
    is_windows = sys.platform == "win32" and not executor.image
    wrapper = "gradlew.bat" if is_windows else "gradlew"
    if {wrapper, WRAPPER_SETTINGS, "gradle/wrapper/gradle-wrapper.jar"} <= snapshot.files.keys():
        script, runs_itself = str(root / wrapper), is_windows or snapshot.files[wrapper].executable
        return (script,) if runs_itself else ("sh", script)
    if gradle := await executor.which("gradle"):
        return (gradle,)
    if executor.image:
        raise InfrastructureError(
            f"The image {executor.image} has no gradle on its PATH.",
            remedy="Name one with Gradle 7.4 or newer with $setting, or add the Gradle wrapper to the project.",
            setting="image",
        )
    raise InfrastructureError(
        "Gradle was not found, and the project has no wrapper.",
        remedy="Install Gradle 7.4 or newer and put it on the PATH, or add gradlew and gradle/wrapper to the project.",
    )


def check_version(version: str) -> None:
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST:
        raise InfrastructureError(f"Gradle {version} is too old.", remedy="Use Gradle 7.4 or newer.")


def user_home() -> Path:
    return Path(os.path.realpath(os.environ.get("GRADLE_USER_HOME") or Path.home() / ".gradle"))


def caches_in(home: Path) -> list[Path]:
    return [home / name for name in _CACHES]


def settings_in(home: Path) -> list[Path]:
    """The user's files that steer every build, whether they exist yet or not."""
    named = ("gradle.properties", "init.gradle", "init.gradle.kts", "init.d")
    return [*(home / name for name in named), *home.glob("init.d/*")]
