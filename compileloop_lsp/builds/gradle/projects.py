"""What must be known before Gradle can run: where builds are, and what they need from outside."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from compileloop_lsp.builds.finding import ProjectFolders
from compileloop_lsp.builds.tree import is_noise
from compileloop_lsp.core.snapshot import Snapshot

SETTINGS = ("settings.gradle", "settings.gradle.kts")
BUILD_FILES = ("build.gradle", "build.gradle.kts")
SCRIPTS = (".gradle", ".gradle.kts", ".versions.toml")
_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|//[^\n]*|/\*.*?\*/""", re.DOTALL)
_INCLUDED_BUILD = re.compile(r"""\bincludeBuild\b[\s(]*(?:file\s*\(\s*)?["']([^"'$]+)""")
_INCLUDE = re.compile(r"""\binclude\b[\s(]*((?:["'][\w.:-]+["'][\s,]*)+)""")
_FLAT = re.compile(r"\bincludeFlat\b(.*)")
_OUTSIDE = re.compile(
    r"""["'](?:\$\{?root(?:Dir|Project\.projectDir)\}?/)?(\.\./[^"'$*\n]*[^"'$*\n./])/?["']"""
)
_ENCODING = re.compile(r"""\.encoding\s*=\s*["']([\w-]+)["']""")
_ANDROID = re.compile(
    r"""["']com\.android\.(?:application|library|test|dynamic-feature|tools\.build:gradle)\b"""
)


def is_project(folder: Path) -> bool:
    return _has(folder, SETTINGS + BUILD_FILES)


def is_output(folder: Path) -> bool:
    """Gradle's own, and that of Eclipse's compiler. A subproject need not have a build file."""
    if folder.name in ("main", "test", "default") and folder.parent.name == "bin":
        return is_project(folder.parent.parent)
    if folder.name in ("build", ".kotlin"):
        return is_project(folder.parent) or any(
            os.path.isdir(folder.parent / "src" / n) for n in ("main", "test")
        )
    return folder.name == "target" and os.path.isfile(folder.parent / "pom.xml")


def _holds_no_project(folder: Path) -> bool:
    is_sources = folder.name == "src" and _has(folder.parent, (*BUILD_FILES, "pom.xml"))
    return is_noise(folder.name) or is_sources or is_output(folder)


_FOLDERS = ProjectFolders(is_project, _holds_no_project)


def find_projects(folder: Path) -> list[Path]:
    """The builds at or below `folder`. Subprojects, `buildSrc` and included builds are part of theirs."""
    return list(dict.fromkeys(_build_of(found, folder) for found in _FOLDERS.at_or_below(folder)))


def project_of(file: Path, within: Path | None) -> Path | None:
    if not file.name.endswith((".java", *SCRIPTS, "gradle.properties")):
        return None
    found = _FOLDERS.above(file, within)
    return _build_of(found[0], within) if found else None


def whole_build(folder: Path) -> Path:
    """The folder with the settings that Gradle would use here. Without them a subproject cannot be built."""
    top = next((each for each in (folder, *folder.parents) if _has(each, SETTINGS)), folder)
    between = (each for each in (folder, *folder.parents) if top in each.parents)
    return folder if any(map(_holds_no_project, between)) else top


def surroundings(root: Path) -> tuple[str, ...]:
    """Builds, projects and files beyond the root that its scripts name, as snapshot paths."""
    needed = set[Path]()
    for build in _with_included(root):
        text = _scripts(build, SETTINGS + BUILD_FILES)
        flat = (f"../{name}" for line in _FLAT.findall(text) for name in re.findall(r"[\w.-]+", line))
        needed |= {
            build,
            *(Path(os.path.normpath(build / path)) for path in (*_OUTSIDE.findall(text), *flat)),
        }
    outside = (path for path in needed if not path.is_relative_to(root) and not root.is_relative_to(path))
    return tuple(sorted(Path(os.path.relpath(path, root)).as_posix() for path in outside if path.exists()))


def encoding_in(snapshot: Snapshot) -> str:
    """Python's name for the sources' encoding."""
    for name in (name for text in _script_texts(snapshot) for name in _ENCODING.findall(text)):
        with suppress(LookupError):
            return codecs.lookup(name).name
    return "utf-8"


def is_android(snapshot: Snapshot) -> bool:
    return any(map(_ANDROID.search, _script_texts(snapshot)))


def scripts_in(snapshot: Snapshot) -> list[str]:
    """Build scripts and version catalogues, outermost first. Those among resources are data."""
    found = (path for path in snapshot.files if path.endswith(SCRIPTS) and "/resources/" not in path)
    return sorted(found, key=lambda path: (path.count("/"), path))


def without_comments(script: str) -> str:
    """Of the same length, so that offsets hold."""
    return _COMMENT.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), script)


def _script_texts(snapshot: Snapshot) -> Iterator[str]:
    return (without_comments(snapshot.text(path)) for path in scripts_in(snapshot))


def _build_of(folder: Path, within: Path | None) -> Path:
    build = whole_build(folder)
    if build.name == "buildSrc" and is_project(build.parent):
        build = build.parent
    around = (each for each in reversed(build.parents) if not within or each.is_relative_to(within))
    return next((each for each in around if build in (*_with_included(each), *_subprojects(each))), build)


def _subprojects(root: Path) -> Iterator[Path]:
    """One may have settings of its own too, from the time when it was a build by itself."""
    for names in _INCLUDE.findall(_scripts(root, SETTINGS)):
        yield from (root.joinpath(*name.split(":")) for name in re.findall(r"[\w.:-]+", names))


def _with_included(root: Path) -> list[Path]:
    builds = [root]
    for build in builds:
        named = (
            Path(os.path.normpath(build / path))
            for path in _INCLUDED_BUILD.findall(_scripts(build, SETTINGS))
        )
        builds += [folder for folder in named if folder not in builds]
    return builds


def _has(folder: Path, names: tuple[str, ...]) -> bool:
    return any(os.path.isfile(folder / name) for name in names)


def _scripts(folder: Path, names: tuple[str, ...]) -> str:
    text = ""
    for name in names:
        with suppress(OSError):
            text += without_comments((folder / name).read_text(encoding="utf-8", errors="replace")) + "\n"
    return text
