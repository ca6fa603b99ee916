"""Lists what `verify` finds weakened in commits that change existing tests. It compares code, and builds nothing.

python -m tests.benchmarks.ordinary_commits COUNT REPOSITORY...
"""

import subprocess
import sys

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


def git(repository, *arguments):
    return subprocess.run(["git", "-C", repository, *arguments], capture_output=True, check=True).stdout


def report_at(repository, commit, paths, is_java):
    present = git(repository, "ls-tree", "-rz", "--name-only", commit).decode().split("\0")
    snapshot = Snapshot({p: File.of(git(repository, "show", f"{commit}:{p}")) for p in paths if p in present})
    roots = tuple(p.partition("src/test/")[0] + "src/test" for p in paths if "src/test/" in p)
    layout = Layout((Module("m", "", test=SourceSet(roots)),)) if is_java else layout_of(snapshot, "m")
    return Report(snapshot, Outcome.NOT_STARTED, layout=layout)


def weakenings(repository, commit):
    changed = git(repository, "diff", "-z", "--name-only", "--no-renames", f"{commit}^", commit).decode()
    paths = [
        p for p in changed.split("\0") if p.endswith((".java", ".py", "pom.xml", ".toml", ".ini", ".cfg"))
    ]
    is_java = any(path.endswith(".java") for path in paths)
    reports = (report_at(repository, name, paths, is_java) for name in (f"{commit}^", commit))
    settings = (maven if is_java else pytest_settings).lenient_settings
    return Comparison(*reports, Java() if is_java else Python()).weakenings(lambda s: list(settings(s)))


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
            found = weakenings(repository, line.split()[0])
            print(f"{len(found):3} {line}", flush=True)
            for weakening in found:
                print(f"      {weakening.way} {weakening.test}: {weakening.how}")


if __name__ == "__main__":
    main(*sys.argv[1:])
