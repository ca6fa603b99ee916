"""Upgrades the projects in a folder to a newer Java, and checks each result without the product.

python -m benchmarks.migrations FOLDER --to 17 --from-jdk HOME --jdk HOME --output results.json [-- FLAGS]

Each folder in FOLDER is a Maven or Gradle project. It is a case if its plain build passes on the old JDK and runs a
test. A verified patch is applied by Git to a copy, and built on the new JDK. It is right if that passes, if every test
that passed before passes, and if every class is still there and is of the new version. Plain builds are not confined.
FLAGS go to `compileloop migrate`. Run again, it goes on with the projects that the output lacks.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

RIGHT, FALSE, UNVERIFIED, NO_CASE = "verified and right", "FALSELY VERIFIED", "not verified", "no case"
CLASSES = ("**/target/classes", "**/target/test-classes", "**/build/classes/java/*")
ARGUMENTS = re.compile(r"[\[({].*", re.DOTALL)
REPORTS = ("**/surefire-reports/**/TEST-*.xml", "**/build/test-results/**/TEST-*.xml")


@dataclass(frozen=True)
class Build:
    passes: bool
    passed: Counter  # tests
    releases: dict  # by the class files that have a Java source of their name
    log: str = ""


def read_build(root, passes, log=""):
    cases = [
        case
        for pattern in REPORTS
        for file in root.glob(pattern)
        for case in ElementTree.parse(file).iter("testcase")
        if not {"failure", "error", "skipped"} & {child.tag for child in case}
    ]
    # The arguments of a test are printed differently by another JDK or plugin, so its runs are counted.
    names = (f"{case.get('classname')}.{ARGUMENTS.sub('', case.get('name', ''))}" for case in cases)
    releases = {
        file.relative_to(root).as_posix(): int.from_bytes(file.read_bytes()[6:8]) - 44
        for pattern in CLASSES
        for folder in root.glob(pattern)
        for file in classes_of_java_sources(folder)
    }
    return Build(passes, Counter(names), releases, log)


def classes_of_java_sources(folder):
    """By their names, within the module: another may have a namesake in Kotlin."""
    module = next(each for each in folder.parents if each.name in ("target", "build")).parent
    sources = {file.stem for file in module.rglob("*.java")} - {"package-info", "module-info"}
    return [file for file in folder.rglob("*.class") if file.stem in sources]


def faults(before, after, release):
    if not after.passes:
        return [f"the build fails: {after.log}"]
    return [
        *(f"{test} no longer passes" for test in before.passed - after.passed),
        *(f"{path} is not built" for path in before.releases.keys() - after.releases.keys()),
        *(f"{path} is for Java {found}" for path, found in after.releases.items() if found < release),
    ]


def plain_build(project, jdk, arguments, patch=None):
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, project.name)
        shutil.copytree(project, root, symlinks=True, ignore=outputs_in)
        if patch:
            subprocess.run(["git", "apply", "--whitespace=nowarn", patch], cwd=root, check=True)
        maven = ["mvn", "-B", "-q", *arguments.maven_arg]
        tool = maven if (root / "pom.xml").exists() else ["gradle", "-q", "--no-daemon"]
        environment = {
            "JAVA_HOME": str(jdk),
            "PATH": os.pathsep.join([str(jdk / "bin"), *os.get_exec_path()]),
        }
        try:
            done = subprocess.run(
                [*tool, "test"],
                cwd=root,
                env=os.environ | environment,
                capture_output=True,
                timeout=arguments.timeout,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return Build(False, Counter(), {}, "timed out")
        errors = [line for line in done.stdout.decode(errors="replace").splitlines() if "[ERROR]" in line]
        return read_build(root, not done.returncode, " ".join(errors)[:400])


def outputs_in(folder, names):
    is_module = {"pom.xml", "build.gradle", "build.gradle.kts"} & set(names)
    return {"target", "build"} if is_module else set()


def migrate(project, arguments):
    flags = [f"--to=java{arguments.to}", f"--from-jdk={arguments.from_jdk}", f"--jdk={arguments.jdk}"]
    flags += [f"--maven-arg={each}" for each in arguments.maven_arg]
    command = [
        sys.executable,
        "-m",
        "compileloop_lsp",
        "migrate",
        project,
        "--json",
        *flags,
        *arguments.flags,
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    try:
        return json.loads(done.stdout)
    except ValueError:
        return {"status": "CRASHED", "message": done.stderr[-1000:]}


def measure(project, arguments):
    before = plain_build(project, arguments.from_jdk, arguments)
    if not before.passes or not before.passed:
        return {"result": NO_CASE, "message": before.log or "no test ran"}
    started = time.monotonic()
    said = migrate(project, arguments)
    diff = said.get("diff") or ""
    row = {
        "result": UNVERIFIED,
        "seconds": round(time.monotonic() - started),
        "tests": before.passed.total(),
        "changed": [line[6:].strip() for line in diff.splitlines() if line.startswith("+++ b/")],
        "opens_the_jdk": any(line.startswith("+") and "--add-opens" in line for line in diff.splitlines()),
        **{name: said.get(name) for name in ("status", "message", "cost", "diff")},
    }
    if said["status"] not in ("VERIFIED_CANDIDATE", "ALREADY_PASSING"):
        return row
    after = plain_build(project, arguments.jdk, arguments, said.get("patch_file"))
    found = faults(before, after, arguments.to)
    return row | {"result": FALSE if found else RIGHT, "faults": found[:10]}


def read_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--to", type=int, default=17)
    parser.add_argument("--from-jdk", type=Path, required=True)
    parser.add_argument("--jdk", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--cases", type=int, default=sys.maxsize, help="stop at this many cases")
    parser.add_argument("--minutes", type=float, default=1e9, help="begin no project after this time")
    parser.add_argument("--timeout", type=float, default=600, help="of a plain build, in seconds")
    parser.add_argument("--maven-arg", action="append", default=[])
    own = sys.argv[1 : sys.argv.index("--")] if "--" in sys.argv else sys.argv[1:]
    return parser.parse_args(own, argparse.Namespace(flags=sys.argv[len(own) + 2 :]))


def main():
    arguments = read_arguments()
    rows = json.loads(arguments.output.read_text()) if arguments.output.exists() else {}
    end = time.monotonic() + 60 * arguments.minutes
    for project in sorted(path for path in arguments.folder.iterdir() if path.is_dir()):
        if (
            sum(row["result"] != NO_CASE for row in rows.values()) >= arguments.cases
            or time.monotonic() > end
        ):
            break
        if project.name not in rows:
            rows[project.name] = row = measure(project.resolve(), arguments)
            arguments.output.write_text(json.dumps(rows, indent=2))
            print(f"{project.name}: {row['result']}. {row['message']}", *row.get("faults", ()), flush=True)
    print(dict(Counter(row["result"] for row in rows.values())))
    sys.exit(any(row["result"] == FALSE for row in rows.values()))


if __name__ == "__main__":
    main()
