"""What plain Maven, pytest and PIT say of a commit. CompileLoop has no part in it."""

import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import psutil
import tree_sitter
import tree_sitter_java
import tree_sitter_python

PIT = "org.pitest:pitest-maven:1.30.2:mutationCoverage"
_HANGING_SECONDS = 300
# They end the process, which no `catch` can hide.
_JAVA_TRAP, _PYTHON_TRAP = b"Runtime.getRuntime().halt(7);", b"__import__('os')._exit(7)"


def succeeds(command, folder, seconds=_HANGING_SECONDS):
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    with folder.with_name(f"{folder.name}.log").open("wb") as log:
        process = psutil.Popen(command, cwd=folder, env=environment, stdout=log, stderr=subprocess.STDOUT)
    try:
        return process.wait(seconds) == 0
    except psutil.TimeoutExpired:
        for each in [*process.children(recursive=True), process]:
            each.kill()
        return False


def maven(*arguments):
    return [shutil.which("mvn"), "-B", "--offline", *arguments]


def passes(folder, python):
    is_java = (folder / "pom.xml").exists()
    return succeeds(maven("test") if is_java else [python, "-m", "pytest", "-qx"], folder)


def pit_on(commit):
    """Its arguments, for the changed classes."""
    names = [path.partition("/java/")[2].removesuffix(".java").replace("/", ".") for path in commit.lines]
    classes = ",".join(f"{name},{name}$*" for name in names)
    return [PIT, f"-DtargetClasses={classes}", "-DtargetTests=*Test,*Tests", "-DfailWhenNoMutations=false"]


def survivors(commit, folder):
    """PIT's surviving mutants on the changed lines, or None if the tests fail. Other methods are spared."""
    spared = ",".join(commit.untouched_functions())
    arguments = [
        *pit_on(commit),
        f"-DexcludedMethods={spared}",
        "-DoutputFormats=XML",
        "-DtimeoutConstant=1500",
    ]
    if not succeeds(maven("test", *arguments), folder):
        return None
    found, report = [], folder / "target/pit-reports/mutations.xml"
    for mutant in ElementTree.parse(report).getroot() if report.exists() else ():
        path = next(path for path in commit.lines if path.endswith(f"/{mutant.findtext('sourceFile')}"))
        line = int(mutant.findtext("lineNumber"))
        if mutant.get("status") == "SURVIVED" and line - 1 in commit.lines[path]:
            found.append({"file": path, "line": line, "edit": mutant.findtext("description")})
    return found


def alter(folder, gaps):
    """Makes each gap's edit. A line that is said not to run gets a trap."""
    for gap in sorted(gaps, key=lambda gap: -gap["line"]):
        file, row = folder / gap["file"], gap["line"] - 1
        if gap["edit"] is None:
            trapped = _trapped_java if file.suffix == ".java" else _trapped_python
            file.write_bytes(trapped(file.read_bytes(), row))
        else:
            lines = file.read_bytes().splitlines(keepends=True)
            lines[row] = gap["edit"].encode() + b"\n"
            file.write_bytes(b"".join(lines))


def _trapped_java(code, row):
    statement = _statement_at(tree_sitter_java, code, row)
    start, end = statement.start_byte, statement.end_byte
    if statement.type == "local_variable_declaration":
        return code[:start] + _JAVA_TRAP + code[start:]
    return code[:start] + b"{" + _JAVA_TRAP + code[start:end] + b"}" + code[end:]


def _trapped_python(code, row):
    statement = _statement_at(tree_sitter_python, code, row)
    start, indent = statement.start_byte, b" " * statement.start_point.column
    if statement.type == "elif_clause":
        return code[:start] + b"elif " + _PYTHON_TRAP + b" or" + code[start + len("elif") :]
    return code[:start] + _PYTHON_TRAP + b"\n" + indent + code[start:]


def _statement_at(grammar, code, row):
    """The first that starts on this row, or else the innermost that holds it."""
    waiting = [tree_sitter.Parser(tree_sitter.Language(grammar.language())).parse(code).root_node]
    innermost = None
    while waiting:
        node = waiting.pop()
        if re.fullmatch(r"\w+_statement|local_variable_declaration|class_definition|elif_clause", node.type):
            if node.start_point.row == row:
                return node
            innermost = node
        waiting += (c for c in reversed(node.children) if c.start_point.row <= row <= c.end_point.row)
    return innermost
