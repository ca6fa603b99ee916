"""What must be known before Maven can run: where projects are, and what they need from outside."""

import codecs
import os
import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat

from compileloop_lsp.builds.finding import ProjectFolders
from compileloop_lsp.builds.tree import folders_in, is_noise
from compileloop_lsp.core.errors import InfrastructureError

POM = "pom.xml"


@dataclass(frozen=True)
class Surroundings:
    outside: tuple[str, ...]  # files and folders beyond the root, as snapshot paths
    encoding: str  # Python's name for the sources' encoding


def is_project(folder: Path) -> bool:
    return os.path.isfile(folder / POM)


def is_output(folder: Path) -> bool:
    """A Java package may be called `target` too."""
    return folder.name == "target" and is_project(folder.parent)


def _holds_no_project(folder: Path) -> bool:
    """Poms among a project's sources are test data or templates, and those in its output are copies."""
    return is_noise(folder.name) or (folder.name in ("src", "target") and is_project(folder.parent))


_FOLDERS = ProjectFolders(is_project, _holds_no_project)


def find_projects(folder: Path) -> list[Path]:
    """The Maven projects at or below `folder`. A module is part of the project that lists it."""
    found = list(_FOLDERS.at_or_below(folder))
    modules = {folder for root in found for folder in _module_folders(root) if folder != root}
    return [root for root in found if root not in modules]


def project_of(file: Path, within: Path | None) -> Path | None:
    """That of the nearest pom, or the one that lists it as a module."""
    found = _FOLDERS.above(file, within) if file.suffix in (".java", ".xml") else []
    found = [folder for folder in found if not within or folder.is_relative_to(within)] or found[:1]
    if not found:
        return None
    return next((root for root in reversed(found) if found[0] in _module_folders(root)), found[0])


def _module_folders(root: Path) -> list[Path]:
    return [pom.parent for pom in _modules(root / POM)]


def module_named(root: Path, artifact: str) -> Path:
    """The folder of the module with this artifactId, else the root."""
    return next((pom.parent for pom in _modules(root / POM) if _name(pom) == artifact), root)


def surroundings(root: Path) -> Surroundings:
    modules = [root / POM, *_modules(root / POM)]
    parents = list(dict.fromkeys(parent for pom in modules for parent in _parents(pom)))
    needed = [pom.parent for pom in modules]
    for parent in parents:
        # A parent often points at settings beside it, such as a licence header or style rules.
        needed += [file for file in parent.parent.iterdir() if _is_shared_by_parent(file)]
    base = next((folder for folder in root.parents if os.path.isdir(folder / ".mvn")), None)
    if base and not (root / ".mvn").is_dir():
        needed += [base / ".mvn", base / "mvnw", base / "mvnw.cmd"]
    outside = {_relative(path, root) for path in needed if not path.is_relative_to(root) and path.exists()}
    return Surroundings(tuple(sorted(outside)), _encoding([*modules, *parents]))


def caveats(root: Path) -> tuple[str, ...]:
    """What a build of one module of a larger project cannot show about the others."""
    own = {_name(pom): pom for pom in (root / POM, *_modules(root / POM))}
    listed = (pom for parent in _parents(root / POM) for pom in _modules(parent))
    others = {_name(pom): pom for pom in listed if pom not in own.values()}
    users = sorted(name for name, pom in others.items() if own.keys() & _dependencies(pom))
    used = sorted({name for pom in own.values() for name in _dependencies(pom) if name in others})
    return (
        *([f"built alone, without its dependents {', '.join(users)}"] if users else []),
        *([f"{', '.join(used)} came from the local repository, not from source"] if used else []),
    )


def parent_that_builds(root: Path, message: str) -> Path | None:
    """The folder of the larger project, if `message` names another of its modules."""
    for parent in reversed(_parents(root / POM)):
        others = (pom for pom in _modules(parent) if not pom.is_relative_to(root))
        if any(f":{_name(pom)}:" in message for pom in others):
            return parent.parent
    return None


def require_well_formed(root: Path) -> int:
    """Returns the number of the project's poms. Only Maven can tell whether what they say makes sense."""
    poms = [root / POM, *_modules(root / POM)]
    for pom in poms:
        name = _relative(pom, root)
        try:
            _parse_as_maven_does(pom.read_bytes())
        except OSError as error:
            cause = f"{name} cannot be read: {error.strerror}."
            raise InfrastructureError(cause, remedy="Check its permissions.") from error
        except expat.ExpatError as error:
            cause = f"{name}:{error.lineno}: the XML is not well-formed: {expat.ErrorString(error.code)}."
            remedy = "Correct it on that line or above. No change to the source code helps."
            raise InfrastructureError(cause, remedy=remedy) from error
    return len(poms)


def _parse_as_maven_does(content: bytes) -> None:
    """It knows HTML's entities, and minds neither an undeclared prefix nor a byte of another encoding."""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    parser = expat.ParserCreate()
    parser.UseForeignDTD(True)
    parser.Parse(content.decode("utf-16" if is_wide else "utf-8-sig", errors="replace"), True)


def _name(pom: Path) -> str:
    return _read(pom).findtext("{*}artifactId", "").strip()


def _dependencies(pom: Path) -> set[str]:
    return {(found.text or "").strip() for found in _read(pom).iterfind("{*}dependencies/*/{*}artifactId")}


def _is_shared_by_parent(path: Path) -> bool:
    if path.is_file():
        return path.stat().st_size < 1024**2 and not is_noise(path.name)
    return path.name in ("config", "etc", "src", "build-tools", "checkstyle") and not (path / POM).exists()


def _modules(top: Path) -> list[Path]:
    """The poms that `top` lists as modules, in any profile and at any depth."""
    poms = [top]
    for pom in poms:
        for name in _module_names(pom):
            module = _pom_at(pom.parent, name)
            if module.is_file() and module not in poms:
                poms.append(module)
    return poms[1:]


def _module_names(pom: Path) -> list[str]:
    """Maven 4 calls them subprojects, and finds them by itself where a pom has no list."""
    project = _read(pom)
    lists = [*project.iterfind(".//{*}modules"), *project.iterfind(".//{*}subprojects")]
    is_new = project.findtext("{*}modelVersion", "").strip() > "4.0.0" or "/POM/4.1" in project.tag
    if is_new and not lists and project.findtext("{*}packaging", "").strip() == "pom":
        return [folder.name for folder in folders_in(pom.parent)]
    entries = (entry for each in lists for entry in each)
    return [entry.text or "" for entry in entries if entry.tag.endswith(("module", "subproject"))]


def _parents(pom: Path) -> list[Path]:
    chain = [pom]
    while (parent := _read(chain[-1]).find("{*}parent")) is not None:
        relative = parent.findtext("{*}relativePath", "..").strip()
        candidate = _pom_at(chain[-1].parent, relative)
        named = parent.findtext("{*}artifactId")  # Maven 4 lets the path alone say it
        is_parent = _read(candidate).findtext("{*}artifactId") == named if named else candidate.is_file()
        if not relative or not is_parent or candidate in chain:
            break
        chain.append(candidate)
    return chain[1:]


def _encoding(poms: list[Path]) -> str:
    projects = [_read(pom) for pom in poms]

    def value_of(name: re.Match[str]) -> str:
        return next(filter(None, (p.findtext(f"{{*}}properties/{{*}}{name[1]}") for p in projects)), "")

    for project in projects:
        names = [
            plugin.findtext("{*}configuration/{*}encoding")
            for plugin in project.iterfind(".//{*}plugin")
            if plugin.findtext("{*}artifactId") == "maven-compiler-plugin"
        ]
        for name in (*names, project.findtext("{*}properties/{*}project.build.sourceEncoding")):
            try:
                return codecs.lookup(re.sub(r"\$\{(\w[\w.-]*)\}", value_of, name or "").strip()).name
            except LookupError:
                continue
    return "utf-8"


def _pom_at(folder: Path, relative: str) -> Path:
    path = Path(os.path.normpath(folder / relative.strip().replace("\\", "/")))
    return path / POM if path.is_dir() else path


def _relative(path: Path, root: Path) -> str:
    return Path(os.path.relpath(path, root)).as_posix()


def _read(pom: Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(pom.read_bytes())
    except (OSError, ValueError, LookupError, ElementTree.ParseError):
        return ElementTree.Element("project")  # Maven will say what is wrong with it
