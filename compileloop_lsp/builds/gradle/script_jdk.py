"""Writes into a Gradle build what only a move to another JDK may change."""

import re
from collections.abc import Mapping

from compileloop_lsp.builds.gradle.launcher import WRAPPER_SETTINGS
from compileloop_lsp.builds.gradle.projects import scripts_in
from compileloop_lsp.builds.libraries.files import without_jvm_option
from compileloop_lsp.core.build_edits import (
    DroppedJvmOption,
    JdkEdit,
    OpenedPackages,
    PinnedRelease,
    WrapperVersion,
)
from compileloop_lsp.core.errors import PatchError
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.core.text import newline_of

_DISTRIBUTION = re.compile(r"(?m)^[ \t]*distributionUrl\b.*gradle-(\d[\w.-]*?)-(?:bin|all)\.zip")
_CHECKSUM = re.compile(r"(?m)^[ \t]*distributionSha256Sum\b")


def wrapper_version(snapshot: Snapshot) -> str | None:
    found = _DISTRIBUTION.search(snapshot.text_or_empty(WRAPPER_SETTINGS))
    return found[1] if found else None


def scripts_after(snapshot: Snapshot, edit: JdkEdit) -> Mapping[str, str]:
    """The new texts. Raises PatchError."""
    match edit:
        case WrapperVersion():
            return {WRAPPER_SETTINGS: _with_wrapper(snapshot.text_or_empty(WRAPPER_SETTINGS), edit.version)}
        case DroppedJvmOption():
            paths = [*scripts_in(snapshot), *({"gradle.properties"} & snapshot.files.keys())]
            own = (path for path in paths if not path.startswith("../"))
            return {path: without_jvm_option(snapshot.text(path), edit) for path in own}
        case OpenedPackages():
            return _for_all_tasks(snapshot, "Test", [f'jvmArgs("{option}")' for option in edit.options])
        case PinnedRelease():
            return _for_all_tasks(snapshot, "JavaCompile", [f"options.release.set({edit.release})"])
    raise PatchError(f"a Gradle build has no place for {edit}")


def _with_wrapper(text: str, version: str) -> str:
    if not (found := _DISTRIBUTION.search(text)):
        raise PatchError("the project has no wrapper that names a version")
    if _CHECKSUM.search(text):
        raise PatchError("its settings hold the checksum of the old version")
    return text[: found.start(1)] + version + text[found.end(1) :]


def _for_all_tasks(snapshot: Snapshot, kind: str, statements: list[str]) -> Mapping[str, str]:
    """At the end of the root's script, in words that Groovy and Kotlin share."""
    names = snapshot.files.keys()
    is_kotlin = "build.gradle" not in names and bool({"build.gradle.kts", "settings.gradle.kts"} & names)
    path, tasks = ("build.gradle.kts", f"<{kind}>()") if is_kotlin else ("build.gradle", f"({kind})")
    lines = _block(f"tasks.withType{tasks}.configureEach", statements)
    if any("/" in script for script in scripts_in(snapshot) if script.endswith((".gradle", ".kts"))):
        lines = _block("allprojects", lines)
    text = snapshot.text_or_empty(path)
    head = [text.rstrip("\r\n"), ""] if text.strip() else []
    return {path: newline_of(text).join([*head, *lines, ""])}


def _block(head: str, lines: list[str]) -> list[str]:
    return [f"{head} {{", *(f"    {line}" for line in lines), "}"]
