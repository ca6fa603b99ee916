"""What must be known before pytest can run: where projects are, and which Python is theirs."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath

from compileloop_lsp.builds.tree import folders_in
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.system.programs import on_path

MARKERS = (
    "pyproject.toml",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "tox.ini",
    "setup.cfg",
    "setup.py",
)
_CACHES = frozenset({".tox", ".nox", ".eggs", ".hypothesis", "htmlcov", "site-packages", "__pypackages__"})
_USUAL_ENVIRONMENTS = (".venv", "venv", "env", ".env")
_OURS_TO_SET = ("--rootdir", "--confcutdir", "--basetemp", "--pyargs")
_SEARCH_DEPTH = 4


def is_project(folder: Path) -> bool:
    """Small projects have no settings file, only tests."""
    patterns = ("test_*.py", "*_test.py", "conftest.py", "tests/**/test_*.py", "test/**/test_*.py")
    return has_marker(folder) or any(next(folder.glob(pattern), None) for pattern in patterns)


def has_marker(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in MARKERS)


def find_projects(folder: Path, depth: int = _SEARCH_DEPTH) -> list[Path]:
    """The outermost projects at or below `folder`."""
    if is_project(folder):
        return [folder]
    below = (child for child in folders_in(folder) if depth and not child.name.startswith("."))
    return [root for child in below if not is_output(child) for root in find_projects(child, depth - 1)]


def project_of(file: Path, within: Path | None) -> Path | None:
    """That of the nearest settings file; without one, the outermost folder with tests."""
    folders = [folder for folder in file.parents if not within or folder.is_relative_to(within)]
    if file.suffix != ".py" or any(is_output(folder) for folder in folders[:-1]):
        return None  # such as a library that the user has jumped into
    with_tests = filter(is_project, reversed(folders if within else folders[:2]))
    return next(filter(has_marker, folders), None) or next(with_tests, None)


def is_output(folder: Path) -> bool:
    name = folder.name
    if name in _CACHES or (name.startswith(".") and name.endswith("_cache")) or _is_environment(folder):
        return True
    # A package may be called `build` too.
    is_packaged = any(os.path.isfile(folder.parent / file) for file in ("pyproject.toml", "setup.py"))
    return name in ("build", "dist") and is_packaged and not os.path.isfile(folder / "__init__.py")


def interpreters(root: Path, chosen: str | None) -> list[str]:
    """The project's Python. Where that is only a guess, ours follows it."""
    if chosen:
        named = root / os.path.expanduser(chosen)
        found = _python_in(named) if named.is_dir() else shutil.which(named) or on_path(chosen)
        if not found:
            raise InfrastructureError(
                f"There is no Python at {chosen}.",
                remedy="Give $setting an interpreter or a virtual environment.",
                setting="python",
            )
        return [os.path.abspath(found)]  # never resolved: a link is what makes it a virtual environment
    for environment in _environments(root):
        if found := _python_in(environment):
            return [found]
        if environment.is_relative_to(root):
            raise InfrastructureError(
                f"The virtual environment {environment} has lost its Python.",
                remedy="Create it again, or give $setting.",
                setting="python",
            )
    usual = on_path("python" if sys.platform == "win32" else "python3")
    return list(dict.fromkeys(filter(None, [usual, sys.executable])))


def activation(python: str) -> dict[str, str]:
    """The variables that activating its environment sets: tests start the environment's programs by name."""
    programs = Path(python).parent
    if not _is_environment(programs.parent):
        return {}
    path = {"PATH": os.pathsep.join([str(programs), *os.get_exec_path()])}
    return (
        path | {"VIRTUAL_ENV": str(programs.parent)} if (programs.parent / "pyvenv.cfg").is_file() else path
    )


def check_arguments(arguments: Sequence[str]) -> None:
    """Raises ValueError for one that would lead pytest out of the private copy."""
    for argument in arguments:
        option, value = argument.partition("=")[0], argument.rpartition("=")[2]  # also in -o name=value
        if option in _OURS_TO_SET:
            raise ValueError(f"{option} would lead pytest out of the private copy; remove it")
        if value.startswith(("/", "~")) or PureWindowsPath(value).drive or ".." in PurePosixPath(value).parts:
            raise ValueError(f"{argument} lies outside the private copy; give a path relative to the project")


def _environments(root: Path) -> Iterator[Path]:
    candidates = [*(root / name for name in _USUAL_ENVIRONMENTS), *folders_in(root)]
    candidates += (Path(os.environ[name]) for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if os.environ.get(name))
    # The members of a workspace share the environment at its top.
    candidates += (folder / ".venv" for folder in root.parents if os.path.isfile(folder / "pyproject.toml"))
    return filter(_is_environment, candidates)


def _is_environment(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg") or os.path.isdir(folder / "conda-meta")


def _python_in(environment: Path) -> str | None:
    places = ("bin/python", "Scripts/python.exe", "python.exe")
    return next((str(environment / place) for place in places if os.path.isfile(environment / place)), None)
