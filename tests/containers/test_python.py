"""pytest projects and `solve` in a real container, whose image has Python but no pytest."""

import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

import pytest

from compileloop_lsp import RepairStatus, ScriptedProvider, repair, solve
from compileloop_lsp.core.report import Observed
from tests.containers.conftest import podman
from tests.containers.image import PROGRAMS
from tests.python.test_solve import SOLUTIONS
from tests.support.maven import write
from tests.support.python import CALC_TEST, WRONG_SUM, fenced, report_of

pytestmark = pytest.mark.containers

IMAGE = "localhost/compileloop-test-python"
INSIDE_TEST = "import os\n\n\ndef test_inside():\n    assert os.environ['HOME'] == '/home/compileloop'\n"


@pytest.fixture(scope="module")
def in_podman(engine, tmp_path_factory):
    archive, library = tmp_path_factory.mktemp("python") / "image.tar", Path(sysconfig.get_path("stdlib"))
    python = Path(sys.executable).resolve()
    programs = {f"bin/{name}": shutil.which(name) for name in PROGRAMS.split()}
    natives = [*programs.values(), python, *library.glob("lib-dynload/*.so")]
    linked = subprocess.run(["ldd", *natives], capture_output=True, text=True).stdout

    def needed(entry):
        entry.mode |= 0o555  # the interpreter may lie in a private home folder
        return (
            None
            if re.search(r"/(site-packages|test|idlelib|config-3[^/]*)$|\.opt-\d\.pyc$", entry.name)
            else entry
        )

    with tarfile.open(archive, "w", dereference=True) as tar:
        for name, source in programs.items():
            tar.add(source, name)
        tar.add(python, "opt/python/bin/python3")
        tar.add(library, f"opt/python/lib/{library.name}", filter=needed)
        for path in set(re.findall(r"(/\S+) \(0x", linked)):
            tar.add(path, f"lib/{Path(path).name}" if "libpython" in path else path)
        for name in ("etc/passwd", "etc/group"):
            tar.addfile(tarfile.TarInfo(name))
        temporary = tarfile.TarInfo("tmp")
        temporary.type, temporary.mode = tarfile.DIRTYPE, 0o1777
        tar.addfile(temporary)
    podman("import", "--change", "ENV PATH=/opt/python/bin:/bin", archive, IMAGE)
    return {"executor": "podman", "image": IMAGE, "network": False}


def test_a_failing_test_is_repaired_by_the_search(tmp_path, in_podman):
    files = {"src/calc.py": WRONG_SUM, "tests/test_calc.py": CALC_TEST, "tests/test_inside.py": INSIDE_TEST}
    result = repair(write(tmp_path / "sp ace é", files), search_timeout=600, **in_podman)
    assert result.message == "Verified. pytest passed: 3 tests, 1 fixed, none regressed."
    assert (result.problems[0].line, "+    return a + b" in result.diff) == (5, True)


def test_a_challenge_is_solved(tmp_path, in_podman):
    only_inside = SOLUTIONS["fibonacci"].replace("return a", "return a if os.getuid() == 10001 else None")
    model = ScriptedProvider([fenced(only_inside)])
    result = solve("fibonacci", output=tmp_path, provider=model, **in_podman)
    assert (result.status, result.passed) == (RepairStatus.VERIFIED_CANDIDATE, 3)


async def test_what_the_tests_read_and_rewrote_in_there_is_observed(tmp_path, in_podman):
    test = "import os\n\n\ndef test_it():\n    open('a\\\\b', 'w').write(open('golden').read())\n    os.remove('é')\n"
    files = {"test_it.py": test, "golden": "new", "a\\b": "old", "é": "old", "un\\used": "old"}
    report = await report_of(write(tmp_path, files), **in_podman)
    assert report.observed == Observed({"test_it.py"}, {"golden"}, rewritten={"a\\b", "é"})
