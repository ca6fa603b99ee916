"""Makes cases from the history of a Maven project, the newest first. A pytest project gives only bugs.

python -m benchmarks.breakages.mine REPOSITORY FOLDER [--count N] [--kinds KIND...]

A case is a checkout of a commit's parent, with a part of the commit as the user's uncommitted change: its tests
(a bug), one declaring file (a half-finished change), or its poms (an upgrade). The plain build fails on the case,
and passes the commit. The checkout has no later commit, so nothing can look the answer up.
`author.patch` lies beside it.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

BUILD_SECONDS = 150
MOST_FILES = 10  # of a half-finished change
_REMOVED_HEADER = re.compile(
    r"^-\s{0,8}(?!return|throw|new|else|private)(?:[\w<>\[\],.?]+ )+(\w+)"
    r"(?:\([^;=]*(?:\{|\);)| (?:extends .*|implements .*)?\{)\s*$",
    re.MULTILINE,
)
_REACHES_OUT = r"<repositories>|exec-maven-plugin|publisher-maven-plugin|openConnection|new Socket|HttpClient"
_TOO_OLD = r"(source|release|java\.?[vV]ersion)>(1\.)?[456]<"
_TEST = re.compile(r"(^|/)tests?/")
_NEW_DECLARATION = re.compile(r"^\+\s*(?:public|protected|def|class) [^=(]*?(\w+)\s*[({:]", re.MULTILINE)


def git(folder, *arguments, check=True):
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, check=check)
    return done.stdout.decode(errors="replace")


def build(folder):
    """Whether it passes, and what it printed."""
    if (folder / "pom.xml").exists():
        command = [shutil.which("mvn"), "-B", "-q", "test"]
    else:
        command = [sys.executable, "-m", "pytest", "-q"]
    environment = os.environ | {"PYTHONPATH": "src"}
    try:
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, timeout=BUILD_SECONDS
        )
    except subprocess.TimeoutExpired:
        return False, ""
    return done.returncode == 0, done.stdout.decode(errors="replace")


def diff(repository, commit, paths):
    return git(repository, "show", "-U0", "--format=", commit, "--", *paths)


def commits(repository):
    """Each with the number of changed lines in each of its files."""
    flags = ("--no-merges", "--min-parents=1", "--no-renames", "--numstat", "--format=@%h", "--max-count=800")
    log = git(repository, "log", *flags, check=False)  # a clone may lack an old, large file
    for entry in filter(None, log.split("\n@")):
        commit, *lines = entry.removeprefix("@").splitlines()
        rows = (line.split("\t") for line in lines if line[:1].isdigit())
        yield commit, {path: int(added) + int(removed) for added, removed, path in rows}


def bugs(repository):
    """Commits of up to 60 lines of main code, with a new test that uses no new declaration."""
    for commit, sizes in commits(repository):
        tests = [path for path in sizes if _TEST.search(path)]
        main = [path for path in sizes if path.endswith((".java", ".py")) and path not in tests]
        if not tests or not 0 < sum(sizes[path] for path in main) <= 60 or "pom.xml" in " ".join(sizes):
            continue
        in_tests = diff(repository, commit, tests)
        declared = _NEW_DECLARATION.findall(diff(repository, commit, main))
        has_new_test = re.search(r"^\+.*(void|def) \w+\(", in_tests, re.MULTILINE)
        if has_new_test and not any(re.search(rf"\b{name}\b", in_tests) for name in declared):
            yield commit, tests


def changed_declarations(repository):
    """Commits in which a header left one file while other files lost lines with its name, each with that file."""
    main = "*src/main/*.java"
    for commit in git(repository, "log", "--no-merges", "--min-parents=1", "--format=%h", "--", main).split():
        shown = git(repository, "show", "-U0", "--format=", "--no-renames", commit, "--", main)
        parts = shown.split("diff --git ")[1:]
        for part in parts if 1 < len(parts) <= MOST_FILES else ():
            others = "".join(other for other in parts if other is not part)
            removed = "".join(re.findall(r"^-.*\n", others, re.MULTILINE))
            if any(re.search(rf"\b{name}\b", removed) for name in _REMOVED_HEADER.findall(part)):
                yield commit, part.split()[0].rpartition("/")[2]
                break


def half_finished_changes(repository):
    for commit, name in changed_declarations(repository):
        changed = git(repository, "show", "--format=", "--no-renames", "--name-status", commit).splitlines()
        rows = [line.split("\t") for line in changed if "src/main/" in line]
        yield commit, [path for status, path in rows if status == "A" or path.endswith(f"/{name}")]


def upgrades(repository):
    """Commits in which a dependency lost its version, and a source lost an import of a library."""
    for commit, sizes in commits(repository):
        poms = [path for path in sizes if path.endswith("pom.xml")]
        if not poms or not any(path.endswith(".java") for path in sizes):
            continue
        removed = re.findall(r"^-.*(?:version[\w.-]*|artifactId)>.*", diff(repository, commit, poms), re.M)
        lost = re.findall(r"^-import (?:static )?(\w+\.\w+)", diff(repository, commit, ["*.java"]), re.M)
        own = " ".join(sizes).replace("/", ".")
        is_library = any(not package.startswith("java.") and package not in own for package in lost)
        if is_library and any("SNAPSHOT" not in line for line in removed):
            yield commit, poms


# Each with what the plain build must print of the case.
_FAILING_TEST = r"Tests run:.*(Failures|Errors): [1-9]|\b[1-9]\d* failed"
KINDS = {
    "bug": (bugs, _FAILING_TEST),
    "half-finished": (half_finished_changes, "COMPILATION ERROR"),
    "upgrade": (upgrades, f"COMPILATION ERROR|{_FAILING_TEST}"),
}


def check_out(repository, commit, folder):
    full = git(repository, "rev-parse", commit).strip()
    folder.mkdir(parents=True)
    git(folder, "init", "-q")
    git(folder, "fetch", "-q", "--no-tags", "--depth=2", repository, full)
    git(folder, "checkout", "-q", "-b", "work", full)


def can_build(repository, commit):
    if git(repository, "ls-tree", "HEAD", "pom.xml") != "" and not git(
        repository, "ls-tree", commit, "pom.xml"
    ):
        return False
    pattern, paths = f"{_REACHES_OUT}|{_TOO_OLD}", ("*pom.xml", "*src/test/*.java")
    return not git(repository, "grep", "-lE", pattern, commit, "--", *paths, check=False)


def make_case(repository, commit, taken, symptom, case):
    project = case / "project"
    with tempfile.TemporaryDirectory() as scratch:
        check_out(repository, commit, authors := Path(scratch, "authors"))
        check_out(repository, f"{commit}^", project)
        for path in taken:
            (project / path).unlink(missing_ok=True)
            if (authors / path).exists():
                (project / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(authors / path, project / path)
        _, log = build(shutil.copytree(project, Path(scratch, "broken")))
        if not re.search(symptom, log) or not build(authors)[0]:
            return False
    rest = git(repository, "show", commit, "--", ".", *(f":(exclude){path}" for path in taken))
    (case / "author.patch").write_text(rest, encoding="utf-8")
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("repository", type=lambda text: Path(text).resolve())
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=1, help="of each kind")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--tries", type=int, default=8, help="commits, for each kind")
    options = parser.parse_args()
    for kind in options.kinds:
        candidates, symptom = KINDS[kind]
        found = 0
        buildable = (
            pair for pair in candidates(options.repository) if can_build(options.repository, pair[0])
        )
        for commit, taken in islice(buildable, options.tries):
            case = options.folder / f"{options.repository.name}-{commit}-{kind}"
            if case.exists():  # from an earlier run
                continue
            if not make_case(options.repository, commit, taken, symptom, case):
                shutil.rmtree(case, ignore_errors=True)
                continue
            facts = {"kind": kind, "commit": commit, "taken": taken}
            (case / "case.json").write_text(json.dumps(facts), encoding="utf-8")
            print(case.name, flush=True)
            if (found := found + 1) == options.count:
                break


if __name__ == "__main__":
    main()
