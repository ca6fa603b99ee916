"""All that a proposer can say about a build file. The build tool writes the text.

Only names and versions get through, so none of these can bring a repository, a script or a plugin's settings.
"""

import re
from dataclasses import dataclass

from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.libraries import NewDependency
from compileloop_lsp.core.secrets.signs import names_a_secret

_NAME = re.compile(r"\w[\w.-]*", re.ASCII)
_LIBRARY = re.compile(r"\w[\w.-]*:\w[\w.-]*", re.ASCII)
_VERSION = re.compile(r"\w[\w.+-]*", re.ASCII)
_PACKAGE = re.compile(r"[\w.]+/[\w.]+", re.ASCII)
# What a property may hold before and after. A word could be a program, a folder or a host.
PLAIN_VALUE = re.compile(r"v?\d[\w.+-]*|true|false|UTF-8", re.ASCII)
_NAMES_A_VERSION = re.compile(r"(?i)(?:version|encoding|compiler\.(?:release|source|target))$")
_THREE_NUMBERS = re.compile(r"v?\d+\.\d+\.\d")


def _require(form: re.Pattern[str], text: str, what: str) -> None:
    if not form.fullmatch(text):
        raise PatchError(f"{text!r} is not {what}")


@dataclass(frozen=True)
class DroppedDependency:
    module: str
    library: str  # `group:artifact`

    def __post_init__(self) -> None:
        _require(_LIBRARY, self.library, "a library's group:artifact")

    def __str__(self) -> str:
        return f"{self.library} removed"


@dataclass(frozen=True)
class LibraryVersion:
    """Of a dependency, a BOM or a parent, wherever the project sets it."""

    library: str  # `group:artifact`
    version: str

    def __post_init__(self) -> None:
        _require(_LIBRARY, self.library, "a library's group:artifact")
        _require(_VERSION, self.version, "a version")

    def __str__(self) -> str:
        return f"{self.library}:{self.version}"


@dataclass(frozen=True)
class PluginVersion:
    """Of a plugin that the build runs already."""

    plugin: str  # Maven's artifactId, with or without `group:`, or Gradle's id
    version: str

    def __post_init__(self) -> None:
        _require(_LIBRARY if ":" in self.plugin else _NAME, self.plugin, "a plugin's name")
        _require(_VERSION, self.version, "a version")

    def __str__(self) -> str:
        return f"{self.plugin}:{self.version}"


@dataclass(frozen=True)
class PropertyValue:
    name: str
    value: str

    def __post_init__(self) -> None:
        _require(_NAME, self.name, "a property's name")
        if names_a_secret(self.name):  # else a wrong and a right guess of it would get different answers
            raise PatchError(f"{self.name} is named like a credential, so it may not change")
        _require(PLAIN_VALUE, self.value, "a version, a number, true, false or UTF-8")

    def __str__(self) -> str:
        return f"{self.name}={self.value}"

    @property
    def is_a_switch(self) -> bool:
        """Or a limit, such as the least coverage: anything but a version or an encoding."""
        return not (_NAMES_A_VERSION.search(self.name) or _THREE_NUMBERS.match(self.value))


@dataclass(frozen=True)
class JavaRelease:
    """The Java that the sources are compiled for. A module that asks for a newer one keeps it."""

    release: int

    def __post_init__(self) -> None:
        if not 8 <= self.release <= 99:
            raise PatchError(f"{self.release} is not a release of Java from 8 on")

    def __str__(self) -> str:
        return f"Java {self.release}"


@dataclass(frozen=True)
class PinnedRelease:
    """In the compiler's own settings, for a build on which `JavaRelease` has no effect."""

    release: int

    def __str__(self) -> str:
        return f"Java {self.release}"


@dataclass(frozen=True)
class WrapperVersion:
    version: str

    def __post_init__(self) -> None:
        _require(_VERSION, self.version, "a version")

    def __str__(self) -> str:
        return f"the wrapper {self.version}"


@dataclass(frozen=True)
class OpenedPackages:
    """Of the JDK, to the JVM that runs the tests."""

    packages: tuple[str, ...]  # each as `module/package`

    def __post_init__(self) -> None:
        for package in self.packages:
            _require(_PACKAGE, package, "a module's package")

    def __str__(self) -> str:
        return " ".join(self.options)

    @property
    def options(self) -> list[str]:
        return [f"--add-opens={package}=ALL-UNNAMED" for package in self.packages]


@dataclass(frozen=True)
class DroppedJvmOption:
    name: str  # without `-XX:`

    def __str__(self) -> str:
        return f"-XX:{self.name} removed"


@dataclass(frozen=True)
class ProcessorsOn:
    """Has javac run the annotation processors on the class path, as it did unasked up to JDK 22."""

    def __str__(self) -> str:
        return "-proc:full"


# Only a move to another JDK makes these. No tool of a model does.
JdkEdit = PinnedRelease | WrapperVersion | OpenedPackages | DroppedJvmOption | ProcessorsOn
NewValue = LibraryVersion | PluginVersion | PropertyValue | JavaRelease
BuildEdit = NewDependency | DroppedDependency | NewValue | JdkEdit
