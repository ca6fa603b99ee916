"""Lists what `verify` finds weakened in commits that change existing tests. It compares code, and builds nothing.

python -m benchmarks.ordinary_commits COUNT REPOSITORY...
"""

import subprocess
import sys
from functools import cache, partial

from compileloop_lsp.builds.maven import leniency as maven
from compileloop_lsp.builds.pytest import leniency as pytest_settings
from compileloop_lsp.builds.pytest.layout import layout_of
from compileloop_lsp.core.layout import Layout, Module, SourceSet
from compileloop_lsp.core.report import Outcome, Report
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.languages.python.outline import Python
from compileloop_lsp.verdict.weakening.analysis import Comparison

_TESTS = ("*src/test/*.java", "tests/*.py")
_READ = (".java", ".py", "pom.xml", ".toml", ".ini", ".cfg")


def git(repository, *arguments):
    return subprocess.run(["git", "-C", repository, *arguments], capture_output=True, check=True).stdout


@cache
def object_reader(repository):
    """It ends with its input, when we do."""
    command = ["git", "-C", repository, "cat-file", "--batch"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


@cache
def content(repository, blob):
    reader = object_reader(repository)
    reader.stdin.write(f"{blob}\n".encode())
    reader.stdin.flush()
    size = int(reader.stdout.readline().split()[2])
    return reader.stdout.read(size + 1)[:-1]


def report_at(repository, commit, is_java):
    """Of a build that never started. A file is read only when it is needed."""
    entries = (
        line.split(None, 3) for line in git(repository, "ls-tree", "-rz", commit).decode().split("\0") if line
    )
    files = {
        path: File(blob, partial(content, repository, blob))
        for _, _, blob, path in entries
        if path.endswith(_READ)
    }
    snapshot = Snapshot(files)
    main, tests = (
        SourceSet(tuple({p.partition(root)[0] + root[:-1] for p in files if root in p}))
        for root in ("src/main/", "src/test/")
    )
    layout = Layout((Module("m", "", main, tests),)) if is_java else layout_of(snapshot, "m")
    return Report(snapshot, Outcome.NOT_STARTED, layout=layout)


def alarms(repository, commit):
    """What asks less, and the changed inputs and rewritten checks, which count only where the old tests cannot run."""
    is_java = b".java\n" in git(repository, "diff", "--name-only", f"{commit}^", commit)
    before, after = (report_at(repository, name, is_java) for name in (f"{commit}^", commit))
    language, settings = (Java(), maven) if is_java else (Python(), pytest_settings)
    comparison = Comparison(before, after, language)
    lowered = comparison.weakenings(lambda snapshot: list(settings.lenient_settings(snapshot)))
    known = {found.test for found in lowered}
    return lowered, [found for found in comparison.code.changed_inputs() if found.test not in known]


def main(count, *repositories):
    for repository in repositories:
        log = git(
            repository,
            "log",
            f"-{count}",
            "--no-merges",
            "--diff-filter=MDR",
            "--format=%h %s",
            "--",
            *_TESTS,
        )
        for line in log.decode().splitlines():
            lowered, inputs = alarms(repository, line.split()[0])
            print(f"{len(lowered):3} {len(inputs):3} {line}", flush=True)
            for found in lowered:
                print(f"        {found.way} {found.test}: {found.how}")
            for found in inputs:
                print(f"        (input) {found.test}: {found.how}")


if __name__ == "__main__":
    main(*sys.argv[1:])
