"""Finds the JDK, and compiles our own Java sources with it, once."""

import os
import re
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.protocols import Command, Files
from compileloop_lsp.core.snapshot import digest_of
from compileloop_lsp.system.container import ContainerExecutor
from compileloop_lsp.system.folders import cache_folder, cannot_write, make_private, need_room
from compileloop_lsp.system.host import HostExecutor, output_of
from compileloop_lsp.system.machine import Machine
from compileloop_lsp.system.programs import on_path
from compileloop_lsp.system.shield import in_thread

_OLDEST = 17
_OLDEST_FOR_BUILDS = 8
_NEWEST_TESTED = 25
_REMEDY = f"Install a JDK {_OLDEST} or newer, and set JAVA_HOME to it or put its bin folder on the PATH."
_IMAGE_REMEDY = f"Name an image with a JDK {_OLDEST} or newer with $setting."
IMAGE_SURVEY = """
home=${JAVA_HOME:-$(dirname "$(dirname "$(readlink -f "$(command -v javac)")")")}
[ -x "$home/bin/javac" ] && echo "JAVA_HOME=$home" && cat "$home/release"
"""
_maven_runtimes: dict[str, Path] = {}  # by launcher: asking costs the start of a JVM
_asked_versions: dict[Path, str] = {}


@dataclass(frozen=True)
class Jdk:
    home: Path
    version: str
    image_id: str = ""  # of the image that holds it, unless it is the host's
    executor: Machine = field(default_factory=HostExecutor, repr=False, compare=False)

    @property
    def feature(self) -> int:
        """17 for 17.0.15, and 8 for 1.8.0."""
        return int(re.findall(r"\d+", self.version.removeprefix("1."))[0])

    def tool(self, name: str) -> str:
        if self.image_id:
            return f"{self.home.as_posix()}/bin/{name}"
        return str(self.home / "bin" / (f"{name}.exe" if sys.platform == "win32" else name))


async def find_jdk(executor: Machine | None = None, preferred: Iterable[str] = ()) -> Jdk:
    """The newest usable one of the `preferred` homes, else JAVA_HOME's, the PATH's, or the one that `mvn` brings."""
    if isinstance(executor, ContainerExecutor):
        return await _jdk_in_image(executor)
    homes = [*map(Path, preferred), executor.java_home if executor else None]
    if usable := [jdk for jdk in map(_jdk_at, homes) if jdk and jdk.feature >= _OLDEST]:
        return max(usable, key=lambda jdk: jdk.feature)
    home = await _usual_home()
    if not (jdk := _jdk_at(home) or _jdk_at(await _home_from_maven())):
        if not home:
            raise InfrastructureError("No JDK was found.", remedy=_REMEDY)
        source = "JAVA_HOME" if os.environ.get("JAVA_HOME") else "The Java on the PATH"
        raise InfrastructureError(f"{source} ({home}) is not a JDK.", remedy=_REMEDY)
    if jdk.feature < _OLDEST:
        raise InfrastructureError(f"The JDK in {jdk.home} is version {jdk.version}.", remedy=_REMEDY)
    return jdk


async def build_jdk(executor: Machine) -> Jdk:
    """The one that runs Maven or Gradle. If the user has named it, it may be too old for our other programs."""
    return (
        await named_jdk(executor.java_home, "java_home") if executor.java_home else await find_jdk(executor)
    )


async def named_jdk(home: Path | None, setting: str) -> Jdk:
    """Of any version from 8 on. Without a `home`, the usual one."""
    if not home:
        usual = await _usual_home()
        return (usual and await _any_jdk_at(usual)) or await find_jdk()
    # macOS and conda keep the home below the folder that people know.
    for folder in (home / "Contents/Home", home / "lib/jvm", home):
        if (jdk := await _any_jdk_at(folder)) and jdk.feature >= _OLDEST_FOR_BUILDS:
            return jdk
    raise InfrastructureError(
        f"{home} is not a JDK {_OLDEST_FOR_BUILDS} or newer.",
        remedy="Name the folder that holds bin/javac with $setting.",
        setting=setting,
    )


async def compiled_jar(jdk: Jdk, sources: Path, *options: str, stubs: Path | None = None) -> Path:
    """A jar of the Java sources and resources under `sources`, kept in the cache.

    `stubs` holds sources that are needed to compile, and that the running program gets elsewhere.
    """
    files = sorted(file for file in sources.rglob("*") if file.is_file())
    identity = b"\0".join([repr((jdk, options)).encode(), *(file.read_bytes() for file in files)])
    jar = make_private(cache_folder() / "jvm") / f"{sources.name}-{digest_of(identity)[:16]}.jar"
    if _is_whole(jar):
        return jar
    try:
        with tempfile.TemporaryDirectory(dir=jar.parent) as scratch:
            classes = Path(scratch, "classes")
            shutil.copytree(sources, classes, copy_function=shutil.copyfile)
            if stubs:
                shutil.copytree(stubs, Path(scratch, "stubs"), copy_function=shutil.copyfile)
                options = (*options, "-implicit:none", "-sourcepath", "../stubs")
            await _compile(jdk, classes, options)
            await in_thread(lambda: _pack(classes, Path(scratch, jar.name)))
            if not _is_whole(jar):  # another process may have been quicker, and be using it
                Path(scratch, jar.name).replace(jar)
    except OSError as error:
        raise cannot_write(jar, error) from error
    return jar


async def _compile(jdk: Jdk, folder: Path, options: tuple[str, ...]) -> None:
    sources = (file.relative_to(folder).as_posix() for file in folder.rglob("*.java"))
    fixed = ("-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-encoding", "UTF-8", "-proc:none", "-d", ".")
    files = Files(given=(folder.parent,), results=(folder / "*.class",))
    command = Command((jdk.tool("javac"), *fixed, *options, *sources), folder, files=files)
    status, output = await output_of(jdk.executor, command)
    if status != 0:
        need_room(folder)
        raise InfrastructureError(
            f"The JDK {jdk.version} in {jdk.home} cannot compile our helper.",
            remedy=f"Update CompileLoop, or use a JDK from {_OLDEST} to {_NEWEST_TESTED}.\n{output}",
        )


def _is_whole(jar: Path) -> bool:
    """A crash of the machine can leave a file that is cut short, or holds zeros."""
    try:
        with zipfile.ZipFile(jar) as archive:
            return archive.testzip() is None
    except (OSError, ValueError, EOFError, NotImplementedError, zipfile.BadZipFile):
        return False


def _pack(folder: Path, jar: Path) -> None:
    with zipfile.ZipFile(jar, "w") as archive:
        for file in sorted(folder.rglob("*")):
            if file.is_file() and file.suffix != ".java":
                archive.write(file, file.relative_to(folder).as_posix())


async def _jdk_in_image(executor: ContainerExecutor) -> Jdk:
    survey = await executor.about_image(IMAGE_SURVEY)
    home = re.search(r"^JAVA_HOME=(.+)", survey, re.MULTILINE)
    if not home or not _version_in(survey):
        raise InfrastructureError(
            f"The image {executor.image} has no JDK.", remedy=_IMAGE_REMEDY, setting="image"
        )
    jdk = Jdk(Path(home[1]), _version_in(survey), (await executor.facts()).image_id, executor)
    if jdk.feature < _OLDEST:
        raise InfrastructureError(
            f"The JDK in {executor.image} is version {jdk.version}.", remedy=_IMAGE_REMEDY, setting="image"
        )
    return jdk


def _jdk_at(home: Path | None) -> Jdk | None:
    jdk = Jdk(home, _version(home)) if home else None
    return jdk if jdk and jdk.version and Path(jdk.tool("javac")).is_file() else None


async def _any_jdk_at(home: Path) -> Jdk | None:
    """Some packages of JDK 8 have no `release` file."""
    javac = Jdk(home, "").tool("javac")
    if (jdk := _jdk_at(home)) or not os.path.isfile(javac):
        return jdk
    if home not in _asked_versions:
        _, output = await output_of(HostExecutor(), Command((javac, "-version"), home))
        found = re.search(r"^javac (\d\S*)", output, re.MULTILINE)
        _asked_versions[home] = found[1] if found else ""
    return Jdk(home, _asked_versions[home]) if _asked_versions[home] else None


async def _usual_home() -> Path | None:
    return Path(os.environ["JAVA_HOME"]) if os.environ.get("JAVA_HOME") else await _home_from_path()


async def _home_from_maven() -> Path | None:
    """Homebrew's `mvn` has a JDK that is not on the PATH, and ~/.mavenrc may name one."""
    maven = on_path("mvn")
    if not maven:
        return None
    if not _jdk_at(_maven_runtimes.get(maven)):
        _, output = await output_of(HostExecutor(), Command((maven, "-B", "--version"), Path.home()))
        if found := re.search(r"^Java version: .*, runtime: (.+?)\s*$", output, re.MULTILINE):
            _maven_runtimes[maven] = Path(found[1])
    return _maven_runtimes.get(maven)


async def _home_from_path() -> Path | None:
    java = on_path("java")
    if not java:
        return None
    home = Path(java).resolve().parent.parent
    if _version(home):
        return home
    # A launcher, as on macOS or from a version manager: only Java itself knows its home.
    _, output = await output_of(
        HostExecutor(), Command((java, "-XshowSettings:properties", "-version"), Path())
    )
    found = re.search(r"^\s*java\.home = (.+?)\s*$", output, re.MULTILINE)
    return Path(found[1]) if found else home


def _version(home: Path) -> str:
    try:
        return _version_in((home / "release").read_text(encoding="utf-8", errors="replace"))
    except OSError:
        return ""


def _version_in(release: str) -> str:
    found = re.search(r'^JAVA_VERSION="(\d[^"]*)"', release, re.MULTILINE)
    return found[1] if found else ""
