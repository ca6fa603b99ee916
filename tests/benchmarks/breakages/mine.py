"""Makes cases from the history of a Maven project, the newest first.

python -m tests.benchmarks.breakages.mine REPOSITORY FOLDER [--count N] [--kinds KIND...]

A case is a checkout of a commit's parent, with a part of the commit as the user's uncommitted change: its tests
(a bug), one declaring file (a half-finished change), or its poms (an upgrade). Plain Maven fails on the case, and
passes the commit. The checkout has no later commit, so nothing can look the answer up. `author.patch` lies beside it.
"""

import argparse
import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.benchmarks.half_finished import History

BUILD_SECONDS = 150
_REACHES_OUT = r"<repositories>|exec-maven-plugin|publisher-maven-plugin|openConnection|new Socket|HttpClient"


def git(folder, *arguments, check=True):
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, check=check)
    return done.stdout.decode(errors="replace")


def maven(folder):
    """Whether it passes, and what it printed."""
    for output in list(folder.glob("**/target")):
        shutil.rmtree(output, ignore_errors=True)
    command = [shutil.which("mvn"), "-B", "-q", "test"]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, timeout=BUILD_SECONDS)
    except subprocess.TimeoutExpired:
        return False, ""
    return done.returncode == 0, done.stdout.decode(errors="replace")


def commits(repository):
    """Each with the number of changed lines in each of its files."""
    log = git(
        repository, "log", "--no-merges", "--min-parents=1", "--no-renames", "--numstat", "--format=@%h"
    )
    for entry in log.split("\n@"):
        commit, *lines = entry.removeprefix("@").splitlines()
        rows = (line.split("\t") for line in lines if line[:1].isdigit())
        yield commit, {path: int(added) + int(removed) for added, removed, path in rows}


def bugs(repository):
    for commit, sizes in commits(repository):
        tests = [path for path in sizes if "src/test/" in path]
        main = [size for path, size in sizes.items() if "src/main/" in path]
        if tests and main and sum(main) <= 60 and not any(path.endswith("pom.xml") for path in sizes):
            yield commit, tests


def half_finished_changes(repository):
    for commit, name in History(repository, "", ["*src/main/*.java"], None, None).candidates():
        changed = git(repository, "show", "--format=", "--no-renames", "--name-status", commit).splitlines()
        rows = [line.split("\t") for line in changed if "src/main/" in line]
        yield commit, [path for status, path in rows if status == "A" or path.endswith(f"/{name}")]


def upgrades(repository):
    for commit, sizes in commits(repository):
        poms = [path for path in sizes if path.endswith("pom.xml")]
        if poms and any(path.endswith(".java") for path in sizes):
            removed = re.findall(
                r"^-.*version>.*", git(repository, "show", commit, "--", *poms), re.MULTILINE
            )
            if any("SNAPSHOT" not in line for line in removed):
                yield commit, poms


# Each with what plain Maven must print of the case.
KINDS = {
    "bug": (bugs, r"Tests run:.*(Failures|Errors): [1-9]"),
    "half-finished": (half_finished_changes, "COMPILATION ERROR"),
    "upgrade": (upgrades, r"COMPILATION ERROR|Tests run:.*(Failures|Errors): [1-9]"),
}


def check_out(repository, commit, folder):
    full = git(repository, "rev-parse", commit).strip()
    folder.mkdir(parents=True)
    git(folder, "init", "-q")
    git(folder, "fetch", "-q", "--no-tags", "--depth=2", repository, full)
    git(folder, "checkout", "-q", "-b", "work", full)


def make_case(repository, commit, taken, symptom, case):
    if git(
        repository, "grep", "-lE", _REACHES_OUT, commit, "--", "*pom.xml", "*src/test/*.java", check=False
    ):
        return False
    project = case / "project"
    with tempfile.TemporaryDirectory() as scratch:
        check_out(repository, commit, authors := Path(scratch, "authors"))
        check_out(repository, f"{commit}^", project)
        for path in taken:
            (project / path).unlink(missing_ok=True)
            if (authors / path).exists():
                (project / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(authors / path, project / path)
        _, log = maven(shutil.copytree(project, Path(scratch, "broken")))
        if not re.search(symptom, log) or not maven(authors)[0]:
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
        for _, (commit, taken) in zip(range(options.tries), candidates(options.repository), strict=False):
            case = options.folder / f"{options.repository.name}-{commit}-{kind}"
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
