"""The command that starts a test worker with what the build would give the tests."""

import locale
import os
import re
import shlex
import sys
from dataclasses import replace
from pathlib import Path

from compileloop_lsp.core.effects import Confinement
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.layout import Layout, Module, is_under
from compileloop_lsp.core.protocols import Command, Files
from compileloop_lsp.languages.jvm.runner.class_folders import class_folder
from compileloop_lsp.system.jdk import compiled_jar, find_jdk
from compileloop_lsp.system.machine import Machine

_SOURCES = Path(__file__).parent.parent / "programs" / "worker"
_JVM_FLAGS = (
    "-ea",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-XX:-DontCompileHugeMethods",  # one method holds many variants
    "-XX:SoftRefLRUPolicyMSPerMB=0",  # lets the classes of earlier runs go
    "-XX:+DisplayVMOutputToStderr",
)
_FRAMEWORKS = {"junit", "junit-platform-commons", "testng"}
SMALL_HEAP = ("-Xms32m", "-Xmx160m")  # candidates that allocate without end soon fill any heap
# Coverage agents, and placeholders that a plugin would have filled in.
_NOT_FOR_US = re.compile(r"[@$]\{|-javaagent:.*jacoco|-agentlib:jdwp|HeapDump")


class WorkerError(InfrastructureError):
    """The test worker cannot run these tests. The real build still can."""


async def worker_command(
    executor: Machine, root: Path, layout: Layout, module: Module, *, heap: tuple[str, ...]
) -> Command:
    """`root` is a private copy of the project."""
    setup = module.test_setup
    folder, output = root / setup.working_folder, root / setup.output_folder
    upstream = [other for other in layout.modules if other.name in module.upstream]
    resources = [root / path for each in (module, *upstream) for path in _resource_roots(each, module)]
    if _FRAMEWORKS.isdisjoint(library.artifact for library in module.dependencies):
        raise WorkerError("the tests use neither JUnit nor TestNG")
    jdk = await find_jdk(executor, layout.jdks)
    own_jar = await compiled_jar(jdk, _SOURCES, stubs=_SOURCES.with_name("worker_stubs"))
    jars = [executor.path_of(own_jar), *module.test.class_path, *setup.runtime]
    temporary = output.parent / "compileloop-temp"
    made = [root / path for path in _class_folders(module, upstream) if path]
    class_path = output.parent / "compileloop-worker.args"  # Windows limits the length of a command
    try:
        for needed in (folder, output, temporary, *made):
            needed.mkdir(parents=True, exist_ok=True)
        for owner in (*upstream, module):
            _write_built_resources(root, owner, module)
        quoted = executor.separator.join(jars).replace("\\", "\\\\").replace('"', '\\"')
        class_path.write_bytes(_as_java_reads(f'-cp "{quoted}"', executor))
    except UnicodeEncodeError as error:
        raise WorkerError(
            f"Java cannot read `{error.object[error.start]}` in a library's path under this system's code page"
        ) from error
    except OSError as error:
        raise WorkerError(f"cannot prepare {folder}: {error.strerror}") from error
    options = _jvm_options(root, module, temporary, heap)
    roots = [str(path) for path in (output, *resources, *made) if path.is_dir()]
    arguments = (jdk.tool("java"), *options, f"@{class_path}", "compileloop.worker.Main", *roots)
    given = (own_jar, root, folder, output.parent, *resources, *made)
    limits = Confinement((root, folder, output.parent), temporary)
    return Command(arguments, folder, setup.environment, service=True, files=Files(given), confinement=limits)


def _jvm_options(root: Path, module: Module, temporary: Path, heap: tuple[str, ...]) -> list[str]:
    """The build's own choice of a collector or a heap comes before ours."""
    setup = module.test_setup
    own = [argument for argument in _split(setup.jvm_arguments) if not _NOT_FOR_US.search(argument)]
    options = [*_JVM_FLAGS, f"-Djava.io.tmpdir={temporary}"]
    if not any(re.match(r"-XX:\+Use\w+GC", argument) for argument in own):
        options.append("-XX:+UseSerialGC")
    if not any(argument.startswith("-Xm") for argument in own):
        options += heap
    properties = {"basedir": str(root / module.folder), **setup.system_properties}
    tags = {"include": setup.tags, "exclude": setup.excluded_tags}
    properties |= {f"compileloop.tags.{kind}": ",".join(names) for kind, names in tags.items() if names}
    return [*options, *own, *(f"-D{name}={value}" for name, value in properties.items())]


def _class_folders(module: Module, upstream: list[Module]) -> list[str]:
    of_tests = [class_folder(each, test=True) for each in upstream if each.name in module.uses_tests_of]
    return [*of_tests, *(class_folder(each, test=False) for each in (module, *upstream))]


def _resource_roots(owner: Module, user: Module) -> tuple[str, ...]:
    """Spring would load another module's test data, such as its `data.sql`, along with the user's own."""
    sees_tests = owner.name in (user.name, *user.uses_tests_of)
    return owner.test_setup.resource_roots if sees_tests else owner.test_setup.main_resource_roots


def _write_built_resources(root: Path, owner: Module, user: Module) -> None:
    """Those that have no source lie among the owner's test classes, which the user may not see."""
    hidden = class_folder(owner, test=True) if owner.name not in (user.name, *user.uses_tests_of) else ""
    for path, text in owner.test_setup.built_resources.items():
        is_hidden = hidden and is_under(path, hidden)
        place = class_folder(owner, test=False) + path.removeprefix(hidden) if is_hidden else path
        if not place.startswith("../"):
            (root / place).parent.mkdir(parents=True, exist_ok=True)
            (root / place).write_bytes(text.encode("latin-1"))


def _as_java_reads(arguments: str, executor: Machine) -> bytes:
    """On Windows an argument file is in the system's code page, and Python's file names are not."""
    on_windows = sys.platform == "win32" and not executor.image
    return arguments.encode(locale.getencoding()) if on_windows else os.fsencode(arguments)


def with_any_heap(command: Command) -> Command:
    return replace(command, arguments=tuple(part for part in command.arguments if part not in SMALL_HEAP))


def _split(arguments: str) -> list[str]:
    try:
        return shlex.split(arguments.replace("\\", "\\\\"))
    except ValueError:
        return arguments.split()
