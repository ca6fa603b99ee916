"""Which projects an editor's folders and files belong to."""

from pathlib import Path

from compileloop_lsp.build.maven.poms import POM, find_projects, module_folders


def projects_in(folder: Path) -> list[Path]:
    return find_projects(folder)


def project_of(file: Path, within: Path | None) -> Path | None:
    """The project that builds `file`: that of the nearest pom, or the one that lists it as a module."""
    poms = [folder for folder in file.parents if (folder / POM).is_file()]
    poms = [folder for folder in poms if not within or folder.is_relative_to(within)] or poms[:1]
    if not poms or file.suffix not in (".java", ".xml"):
        return None
    return next((root for root in reversed(poms) if poms[0] in module_folders(root)), poms[0])
