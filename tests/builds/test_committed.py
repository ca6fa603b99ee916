"""The sources as a commit has them."""

import subprocess

import pytest

from compileloop_lsp.builds.git import committed
from compileloop_lsp.core.snapshot import Snapshot
from tests.support.maven import write


def git(folder, *arguments):
    identity = ("-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "commit.gpgsign=false")
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def commit_all(folder):
    for arguments in (["init"], ["add", "."], ["commit", "-m", "work"]):
        git(folder, *arguments)


@pytest.mark.parametrize("attribute", ["ident", "text eol=crlf", "ident text eol=crlf"])
def test_a_file_as_git_checks_it_out_is_unchanged(tmp_path, attribute):
    source = tmp_path / "A.java"
    (tmp_path / ".gitattributes").write_text(f"*.java {attribute}\n")
    source.write_bytes(b"// $Id$\nclass A {}\n")
    commit_all(tmp_path)
    source.unlink()
    git(tmp_path, "checkout", "A.java")
    text = source.read_bytes().decode()
    assert text != "// $Id$\nclass A {}\n"

    edited = Snapshot.of({"A.java": text.replace("A {}", "B {}")})
    assert committed(tmp_path, edited, ".java").text("A.java") == text


def test_a_project_below_the_top_is_found_inside_a_hook(tmp_path, monkeypatch):
    commit_all(write(tmp_path, {"shop/A.java": "class A {}"}))
    monkeypatch.setenv("GIT_DIR", str(tmp_path / ".git"))  # as Git does for the hooks of a linked work tree
    old = committed(tmp_path / "shop", Snapshot.of({"A.java": "class B {}"}), ".java")
    assert {path: old.text(path) for path in old.files} == {"A.java": "class A {}"}
