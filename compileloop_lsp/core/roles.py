"""What a file is to its project, which decides whether a patch may touch it."""

import re
from enum import Enum
from pathlib import PurePosixPath

from compileloop_lsp.core.layout import Layout, Module, is_under
from compileloop_lsp.core.snapshot import Snapshot

# They lie among resources, but choose which tests and checks run, or what the compiler or the interpreter loads.
_STEERS_THE_BUILD = re.compile(
    r"junit-platform\.properties$|(?:^|/)testng[^/]*\.xml$|lombok\.config$"
    r"|(?:^|[/_-])(?:checkstyle|suppressions|pmd|spotbugs|findbugs)[^/]*\.xml$|archunit[^/]*$"
    r"|META-INF/services/(?:org\.(?:junit|testng|spock)|javax\.annotation\.processing|com\.sun\.source)"
    r"|(?:^|/)(?:pytest\.(?:ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml)$"
    r"|\.(?:pth|pyc|pyd|so|class|jar|gradle|kts|sh|bat|cmd|ps1)$",
    re.IGNORECASE,
)
# Of ANTLR, JavaCC, Protocol Buffers and Avro. Other schemas can name any file or address for the build to read.
_GRAMMAR = re.compile(r"(?:^|/)src/main/.+\.(?:g4?|jjt?|proto|avsc)$")
_OUTPUT_FOLDERS = ("target", "build")


class Role(Enum):
    MAIN = "main code"
    TEST = "test code"
    RESOURCE = "resource"
    TEST_DATA = "test data"
    STEERING = "build or test configuration"
    OTHER = "other"

    @property
    def is_for_tests(self) -> bool:
        return self in (Role.TEST, Role.TEST_DATA)


def role_of(path: str, snapshot: Snapshot, layout: Layout) -> Role:
    """The file need not exist yet."""
    if layout.is_protected(path):
        return Role.STEERING
    if layout.is_test(path):
        return Role.TEST
    if layout.is_main(path):
        return Role.MAIN
    role = _role_by_folder(path, layout)
    if role is Role.OTHER and (_GRAMMAR.search(path) or _is_package_data(path, snapshot, layout)):
        role = Role.RESOURCE
    return Role.STEERING if role is not Role.OTHER and _STEERS_THE_BUILD.search(path) else role


def grammars_in(snapshot: Snapshot) -> dict[str, str]:
    """As `Layout.grammars`. Where the two differ, only a build can make the sources to compile."""
    return {path: file.digest for path, file in snapshot.files.items() if _GRAMMAR.search(path)}


def _role_by_folder(path: str, layout: Layout) -> Role:
    """The innermost folder counts, since one may lie inside another."""
    roles: dict[str, Role] = {}
    for module in layout.modules:
        setup = module.test_setup
        folders = dict.fromkeys((*setup.resource_roots, *module.test.roots), Role.TEST_DATA)
        folders |= dict.fromkeys(setup.main_resource_roots, Role.RESOURCE)
        for folder, role in folders.items():
            if is_under(path, folder) and _holds_only_data(folder, module, layout):
                roles[folder] = role
    return roles[max(roles, key=len)] if roles else Role.OTHER


def _holds_only_data(folder: str, module: Module, layout: Layout) -> bool:
    """Not a module's whole folder, from which the build picks a licence, nor one that the build writes."""
    if any(other.folder == folder or is_under(other.folder, folder) for other in layout.modules):
        return False
    below_module = folder.removeprefix(module.folder).lstrip("/")
    return below_module.partition("/")[0] not in _OUTPUT_FOLDERS


def _is_package_data(path: str, snapshot: Snapshot, layout: Layout) -> bool:
    """Python has no folder for resources: they lie inside a package."""
    folders = PurePosixPath(path).parents[:-1]
    markers = (f"{folder}/__init__{layout.source_suffix}" for folder in folders)
    return any(marker in snapshot.files and layout.is_main(marker) for marker in markers)
