from dataclasses import replace

import pytest

from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.verdict.policy import Policy
from tests.support.reports import LAYOUT

SNAPSHOT = Snapshot(
    {
        "src/main/java/A.java": File.of(b"class A {}"),
        "src/main/java/L.java": replace(File.of(b"x"), linked=True),
    },
    linked_folders=frozenset({"src/main/java/linked"}),
)


def violations(texts, **limits):
    return Policy(**limits).violations(Patch.from_texts(SNAPSHOT, texts), SNAPSHOT, LAYOUT)


def test_main_sources_may_change_or_be_new():
    assert violations({"src/main/java/A.java": "class A { }", "src/main/java/p/é.java": "class é {}"}) == []


def test_tests_may_change_only_when_allowed():
    texts = {"src/test/java/T.java": "class T {}"}
    assert violations(texts) == ["src/test/java/T.java: tests may change only with `allow_test_changes=True`"]
    assert violations(texts, allow_test_changes=True) == []


@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        ("pom.xml", "x", "only .java files"),
        ("src/main/java/run.sh", "x", "only .java files"),
        ("src/main/javax/A.java", "x", "only .java files"),
        (".github/workflows/ci.yml", "x", "CI metadata"),
        ("src/main/java/.git/A.java", "x", "CI metadata"),
        ("/etc/A.java", "x", "absolute"),
        ("C:/A.java", "x", "absolute"),
        ("src/main/java/../../../A.java", "x", "leave the project"),
        ("src/main/java/..\\A.java", "x", "refused"),
        ("src/main/java/a:b.java", "x", "not valid on every system"),
        ("src/main/java/Nul.java", "x", "device name"),
        ("src/main/java/com1/A.java", "x", "device name"),
        ("src/main/java/a.java", "x", "exists already"),
        ("src/main/java/L.java", "y", "symbolic link"),
        ("src/main/java/linked/New.java", "x", "symbolic link"),
        ("src/main/java/A.java", "class A {\0}", "binary"),
        ("src/main/java/A.java", "class A {/*\u202e*/}", "invisible"),
        ("src/main/java/A.java", "\n", "deleting"),
    ],
)
def test_refusals(path, text, reason):
    assert reason in " ".join(violations({path: text}))


def test_every_violation_is_listed():
    texts = {"pom.xml": "1\n2\n", "src/main/java/B.java": "class B {}\n"}
    assert len(violations(texts, max_files=1, max_lines=2, max_bytes=5)) == 4
