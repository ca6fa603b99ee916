"""How Maven is started: which one, with which arguments, and with which JVM options."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import field_validator

from compileloop_lsp.builds.tool import Strings, ToolSettings
from compileloop_lsp.core.errors import InfrastructureError, SettingsError
from compileloop_lsp.core.snapshot import Snapshot, digest_of
from compileloop_lsp.system.folders import cache_folder
from compileloop_lsp.system.jdk import Jdk
from compileloop_lsp.system.machine import Machine
from compileloop_lsp.system.programs import on_path

_OWN_ARGUMENTS = (
    "-B",
    "-Dstyle.color=never",
    # Compiler warnings, also when the project's own configuration says -q.
    "-Dorg.slf4j.simpleLogger.log.org.apache.maven.plugin.compiler=info",
    # A cached result is no evidence.
    "-Dmaven.build.cache.enabled=false",
    # Develocity's extension has caches of its own, and was once Gradle Enterprise's.
    *(
        f"-D{name}.cache.{kind}.enabled=false"
        for name in ("develocity", "gradle")
        for kind in ("local", "remote")
    ),
)
_EXTENSIONS = "-Dmaven.ext.class.path="
_PUBLISHES = re.compile(
    r"(install|deploy|site-deploy)(:.*)?|release:.*|.*:maven-(install|deploy|release)-plugin:.*"
)
_TAKES_A_VALUE = ("-P", "--activate-profiles", "-pl", "--projects", "-s", "--settings", "-D", "--define")
# Above this many files a build runs long enough for the optimising JIT to pay off.
_SHORT_BUILD_FILES = 3000
_FIRST_TO_ARCHIVE = 13  # JDK


def check_arguments(arguments: Sequence[str]) -> None:
    for before, argument in zip(("", *arguments), arguments, strict=False):
        if before not in _TAKES_A_VALUE and _PUBLISHES.fullmatch(argument):
            raise SettingsError(
                f"The Maven argument {argument} would publish unaccepted code.", remedy="Remove it."
            )
        if re.fullmatch(r"--file(=.*)?|-f(?!(ae|f|n|npr)$).*", argument):
            raise SettingsError(
                f"The Maven argument {argument} picks another pom.", remedy="Name that pom's folder instead."
            )


class MavenSettings(ToolSettings):
    goal: Literal["test", "package", "verify"] = "test"
    maven_args: Strings = ()
    container_maven_settings: Path | None = None

    @field_validator("maven_args")
    @classmethod
    def _stay_in_the_copy(cls, value: tuple[str, ...]) -> tuple[str, ...]:
        check_arguments(value)
        return value


async def find_maven(executor: Machine, snapshot: Snapshot, root: Path) -> tuple[str, ...]:
    """The project's wrapper in the folder `root`, else the installed Maven."""
    if wrapper := find_wrapper(snapshot, root, windows=sys.platform == "win32" and not executor.image):
        return wrapper
    if not executor.image:
        return _installed_maven()
    if maven := await executor.which("mvn"):
        return (maven,)
    raise InfrastructureError(
        f"The image {executor.image} has no mvn on its PATH.",
        remedy="Name one with Maven 3.8 or newer with $setting, or add the Maven wrapper (mvnw) to the project.",
        setting="image",
    )


def find_wrapper(snapshot: Snapshot, root: Path, *, windows: bool) -> tuple[str, ...] | None:
    wrapper = "mvnw.cmd" if windows else "mvnw"
    for prefix in _up_from_root(snapshot):
        if (
            prefix + wrapper in snapshot.files
            and prefix + ".mvn/wrapper/maven-wrapper.properties" in snapshot.files
        ):
            script = os.path.normpath(root / (prefix + wrapper))
            if not windows and snapshot.files[prefix + wrapper].read().partition(b"\n")[0].endswith(b"\r"):
                raise InfrastructureError(
                    f"The Maven wrapper {prefix}{wrapper} has Windows line endings (CRLF), so no shell can run it.",
                    remedy="Save it with LF line endings, and add `mvnw text eol=lf` to .gitattributes.",
                )
            runs_itself = windows or snapshot.files[prefix + wrapper].executable
            return (script,) if runs_itself else ("sh", script)
    return None


def _installed_maven() -> tuple[str, ...]:
    homes = (os.environ.get(name) for name in ("MAVEN_HOME", "M2_HOME"))
    if maven := on_path("mvn", [*os.get_exec_path(), *(os.path.join(home, "bin") for home in homes if home)]):
        return (maven,)
    raise InfrastructureError(
        "Maven was not found.",
        remedy="Install Maven 3.8 or newer and put mvn on the PATH, "
        "or add the Maven wrapper (mvnw) to the project.",
    )


def command_line(
    maven: Sequence[str], listener: Path, snapshot: Snapshot, extra: Sequence[str], goal: str
) -> tuple[str, ...]:
    """Maven takes one list of extensions, so the listener joins the project's own."""
    given = [*_config(snapshot, "jvm.config").split(), *_config(snapshot, "maven.config").split(), *extra]
    own = [argument.removeprefix(_EXTENSIONS) for argument in given if argument.startswith(_EXTENSIONS)]
    others = (argument for argument in extra if not argument.startswith(_EXTENSIONS))
    return (*maven, *_OWN_ARGUMENTS, _EXTENSIONS + os.pathsep.join([str(listener), *own[-1:]]), *others, goal)


def log_file(snapshot: Snapshot, extra: Sequence[str]) -> str | None:
    """The file to which the project's own options send Maven's console, if they do."""
    options = " ".join([*extra, _config(snapshot, "maven.config")])
    found = re.search(r"(?:^|\s)(?:-l\s+|--log-file[\s=]+)(\S+)", options)
    return found[1] if found else None


def start_scripts() -> list[Path]:
    """The scripts that Maven's launcher runs first."""
    own = (Path.home() / name for name in (".mavenrc", "mavenrc_pre.cmd", "mavenrc_pre.bat"))
    return [Path("/etc/mavenrc"), Path("/usr/local/etc/mavenrc"), *own]


class JvmOptions:
    """Options that start Maven's own JVM sooner. The JVM that runs the tests is left as the project has it."""

    def __init__(self, jdk: Jdk, maven: Sequence[str], snapshot: Snapshot) -> None:
        environment = {} if jdk.image_id else os.environ  # a container gets nothing of the host's
        self._in_container = bool(jdk.image_id)
        self._own = environment.get("MAVEN_OPTS", "")
        inherited = (
            environment.get(name, "") for name in ("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS")
        )
        self._given = " ".join([self._own, _config(snapshot, "jvm.config"), *inherited])
        for script in () if jdk.image_id else start_scripts():  # they may add to MAVEN_OPTS
            with suppress(OSError):
                self._given += " " + script.read_text(encoding="utf-8", errors="replace")
        self._short = len(snapshot.files) < _SHORT_BUILD_FILES
        can_archive = not jdk.image_id and jdk.feature >= _FIRST_TO_ARCHIVE
        # Without the JDK's own archive to build on, asking for one stops the JVM.
        self._has_base_archive = can_archive and any(jdk.home.glob("*/server/classes.jsa"))
        installed = Path(maven[-1]).resolve()
        is_wrapper = installed.stem == "mvnw"
        which = _config(snapshot, "wrapper/maven-wrapper.properties") if is_wrapper else installed
        stamps = [file.stat().st_mtime for file in ([] if is_wrapper or jdk.image_id else [installed])]
        key = digest_of(repr((jdk, which, stamps, self._given)).encode(errors="replace"))[:16]
        self._archive = cache_folder() / "jvm" / f"maven-{key}.jsa"
        self._new_archive = self._archive.with_suffix(f".{os.getpid()}-{id(self)}.tmp")

    def maven_opts(self, scratch: Path) -> str:
        options = []
        if self._short and "Tiered" not in self._given:
            options.append("-XX:TieredStopAtLevel=1")
        if "-Xss" not in self._given:  # javac recurses along call chains, and unoptimised frames are larger
            options.append("-Xss8m")
        if self._short and not re.search(r"Use\w+GC", self._given):
            options.append("-XX:+UseSerialGC")
        # Maven's script splits MAVEN_OPTS at spaces, and expands wildcards in it.
        plain = re.fullmatch(r"[\w./:\\-]+", str(self._archive), re.ASCII)
        if plain and not self._in_container and "java.io.tmpdir" not in self._given:
            # Surefire spools what tests print to temporary files, and leaves them there if it is stopped.
            options.append(f"-Djava.io.tmpdir={scratch}")
        if plain and not re.search(r"Xshare|Archive|agent", self._given) and self._has_base_archive:
            use = f"-XX:SharedArchiveFile={self._archive}"
            options.append(use if self._archive.exists() else f"-XX:ArchiveClassesAtExit={self._new_archive}")
            options += ["-Xlog:cds=off", "-Xlog:cds+dynamic=off"]
        return " ".join([*options, self._own]).strip()

    def drop_archive_after(self, output: str) -> bool:
        """One that was cut short crashes every JVM that maps it. Returns whether another try is worthwhile."""
        with suppress(OSError):
            if "A fatal error has been detected by the Java Runtime" in output:
                self._archive.unlink()
                return True
        return False

    def finish(self, *, keep_archive: bool) -> None:
        """Keep the class data archive of a run that went well, for every later one."""
        with suppress(OSError):
            if keep_archive:
                self._new_archive.replace(self._archive)
            else:
                self._new_archive.unlink()


def _up_from_root(snapshot: Snapshot) -> list[str]:
    return ["../" * level for level in range(snapshot.depth + 1)]


def _config(snapshot: Snapshot, name: str) -> str:
    paths = (f"{prefix}.mvn/{name}" for prefix in _up_from_root(snapshot))
    return next((snapshot.text(path) for path in paths if path in snapshot.files), "")
