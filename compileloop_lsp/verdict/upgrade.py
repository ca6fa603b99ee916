"""What a build must show beyond passing, if it is to prove a move to a newer Java."""

from compileloop_lsp.core.paths import file_name
from compileloop_lsp.core.report import Report
from compileloop_lsp.core.text import plural


def of_other_release(before: Report, after: Report, release: int) -> str | None:
    """A class file that is not of this release. One that was newer before may stay so."""
    old = before.observed.releases
    wrong = sorted(
        (path, found)
        for path, found in after.observed.releases.items()
        if found != release and not release < found <= old.get(path, max(old.values(), default=0))
    )
    if not wrong:
        return None
    (path, found), others = wrong[0], len(wrong) - 1
    more = (
        f", and neither {'is' if others == 1 else 'are'} {plural(others, 'other source')}" if others else ""
    )
    return f"{path} is compiled for Java {found}, not for Java {release}{more}"


def faults(before: Report, after: Report, release: int) -> list[str]:
    if not after.observed.releases:
        return ["no class file of the project was found, so its Java version is not known"]
    # A source that moves keeps its name.
    names = {file_name(path) for path in after.observed.compiled or () if path not in before.snapshot.files}
    was_compiled = (before.observed.compiled or frozenset()) & before.snapshot.files.keys()
    # A profile that the new JDK activates can leave a source out, with no edit at all.
    lost = sorted(was_compiled - (after.observed.compiled or frozenset()))
    left_out = [f"{path} is no longer compiled" for path in lost if path in after.snapshot.files]
    deleted = [
        f"{path} is deleted"
        for path in lost
        if path not in after.snapshot.files and file_name(path) not in names
    ]
    return [*filter(None, [of_other_release(before, after, release)]), *left_out, *deleted]
