"""A report tells what its build was seen to compile, read and rewrite."""

import os

import pytest

from compileloop_lsp.builds.class_files import with_releases
from compileloop_lsp.builds.observed import joined
from compileloop_lsp.core.class_file import source_name
from compileloop_lsp.core.protocols import Tests
from compileloop_lsp.core.report import Observed, Outcome, Report
from compileloop_lsp.core.snapshot import Snapshot
from tests.builds.test_affected_modules import LAYOUT
from tests.support.class_files import class_file
from tests.support.maven import CALC, MAIN, TEST, project, write
from tests.support.python import report_of

READS_FILES = """\
package demo;

import java.nio.file.*;

class CalcTest {
    @org.junit.jupiter.api.Test
    void reads() throws Exception {
        Files.readString(Path.of("reference/golden.txt"));
        getClass().getResourceAsStream("/rows.csv").readAllBytes();
        getClass().getResourceAsStream("/app.properties").readAllBytes();
        Files.writeString(Path.of("reference/updated.txt"), "new");
        Files.writeString(Path.of("reference/same.txt"), "old");
        Files.delete(Path.of("reference/obsolete.txt"));
    }
}
"""
INFO, LEFT_OUT = "src/main/java/demo/package-info.java", "src/main/java/demo/LeftOut.java"
FILES = {
    **{f"reference/{name}.txt": "old" for name in ("golden", "updated", "same", "obsolete", "unused")},
    "src/test/resources/rows.csv": "1,2",
    "src/test/resources/unused.csv": "1,2",
    "src/main/resources/app.properties": "a=b",
    INFO: "package demo;",
    LEFT_OUT: "package demo; class LeftOut {}",
}


def keeps_access_times(folder):
    probe = write(folder, {"probe": "text"}) / "probe"
    os.utime(probe, (0, probe.stat().st_mtime))
    probe.read_text()
    return probe.stat().st_atime > 0


def expected_in(folder):
    """What a JVM build of FILES does."""
    read = {"reference/golden.txt", "src/test/resources/rows.csv"} if keeps_access_times(folder) else None
    return Observed({MAIN, TEST, INFO}, read, rewritten={"reference/updated.txt", "reference/obsolete.txt"})


@pytest.mark.parametrize(
    ("compiler", "builds"),
    [
        ("", 1),
        pytest.param(
            "<useIncrementalCompilation>false</useIncrementalCompilation>", 2, marks=pytest.mark.slow
        ),
    ],
    ids=["by the compiler's list", "by class files, and in a used copy"],
)
async def test_maven(tmp_path, compiler, builds):
    compiler += "<excludes><exclude>**/LeftOut.java</exclude></excludes>"
    root = project(tmp_path / "demo", CALC, READS_FILES, FILES, compiler=compiler)
    for _ in range(builds):
        report = await report_of(root)
        assert (report.outcome, report.observed) == (Outcome.PASSED, expected_in(tmp_path)), report.log


def test_a_class_file_names_its_source_and_no_constant_that_looks_like_one():
    assert source_name(class_file("Red.java", constant="Blue.java")) == "Red.java"


def test_a_damaged_class_file_names_no_source():
    whole = class_file("Red.java")
    assert {source_name(whole[:length]) for length in range(len(whole))} == {""}
    assert source_name(b"not a class file at all") == ""


def test_a_source_has_the_release_of_its_own_class(tmp_path):
    for folder, major, source in (("java", 61, "Red.java"), ("kotlin", 52, "Red.kt")):
        (tmp_path / folder / "p").mkdir(parents=True)
        (tmp_path / folder / "p/Red.class").write_bytes(class_file(source, major))
    report = Report(Snapshot({}), Outcome.PASSED, observed=Observed(frozenset({"src/p/Red.java"})))
    assert with_releases(report, map(str, tmp_path.iterdir())).observed.releases == {"src/p/Red.java": 17}


def test_a_module_that_is_left_out_keeps_what_was_seen_of_it():
    core, other = f"core/{MAIN}", f"other/{MAIN}"
    reads = {"demo:app": frozenset({"shared.txt"}), "demo:other": frozenset({"no longer.txt"})}
    old = Observed(
        frozenset({core, other, "other/Gone.java"}), rewritten=frozenset({core, other}), read_in=reads
    )
    new = Observed(frozenset({other}), read_in={"demo:other": frozenset({"now.txt"})})
    kept = {"demo:core", "demo:app"}
    assert joined(new, old, kept, LAYOUT) == Observed(
        {core, other}, {"shared.txt", "now.txt"}, rewritten={core}
    )
    assert joined(Observed(frozenset(), read_in={"demo:other": None}), old, kept, LAYOUT).read is None


SHOP = """\
from pathlib import Path

def load(path):
    return Path(path).read_text()

def rates():
    return load(Path(__file__).with_name("rates.json")) + load("data/both.json")
"""
SHOP_TEST = """\
import os, pathlib, shop

ROWS = open("data/rows.csv").read()

def test_reads(monkeypatch):
    shop.rates()
    shop.load("data/handed.json")
    for file in pathlib.Path("cases").glob("*"):
        shop.load(file)
    pathlib.Path("data/updated.json").write_text("new")
    os.remove("data/obsolete.json")
    monkeypatch.chdir("data")
    open(b"bo" + b"th.json").close()
"""


async def test_pytest(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    read = {"data/rows.csv", "data/both.json", "data/handed.json", "cases/one.json", "shop/rates.json"}
    rewritten = {"data/updated.json", "data/obsolete.json"}
    sources = {"shop/__init__.py": SHOP, "tests/test_shop.py": SHOP_TEST, "conftest.py": ""}
    unused = {"pytest.ini": "[pytest]\n", "shop/unused.py": "", "data/unused.json": ""}
    write(tmp_path, dict.fromkeys(read | rewritten, "old") | sources | unused)
    report = await report_of(tmp_path)
    assert report.outcome is Outcome.PASSED, report.log
    assert report.observed == Observed(set(sources), read, {"shop/rates.json"}, rewritten)

    write(tmp_path, {"shop/__init__.py": "def broken(:\n"})
    assert (await report_of(tmp_path, Tests.NONE)).observed == Observed(set(sources), frozenset())


async def test_what_a_child_of_pytest_reads_counts_too(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    child = "subprocess.run([sys.executable, '-c', 'open(`golden.txt`).read()'], check=True)".replace(
        "`", '"'
    )
    files = {"test_it.py": f"import subprocess, sys\ndef test_it():\n    {child}\n", "golden.txt": "1"}
    root = write(tmp_path / "shop", {**files, "unused.txt": "2", "pytest.ini": "[pytest]\n"})
    for _ in ("in a new copy", "in a used one"):
        report = await report_of(root)
        assert report.observed.read == ({"golden.txt"} if keeps_access_times(tmp_path) else None)
