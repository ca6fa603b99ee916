"""What Git itself does to a file at checkout is no change of the user's."""

import subprocess

import pytest

from compileloop_lsp.builds.git import committed
from compileloop_lsp.core.snapshot import Snapshot


@pytest.mark.parametrize("attribute", ["ident", "text eol=crlf", "ident text eol=crlf"])
def test_a_file_as_git_checks_it_out_is_unchanged(tmp_path, attribute):
    def git(*arguments):
        identity = ("-c", "user.name=t", "-c", "user.email=t@example.org", "-c", "commit.gpgsign=false")
        subprocess.run(["git", *identity, *arguments], cwd=tmp_path, check=True, capture_output=True)

    source = tmp_path / "A.java"
    (tmp_path / ".gitattributes").write_text(f"*.java {attribute}\n")
    source.write_bytes(b"// $Id$\nclass A {}\n")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "work"]):
        git(*arguments)
    source.unlink()
    git("checkout", "A.java")
    text = source.read_bytes().decode()
    assert text != "// $Id$\nclass A {}\n"

    edited = Snapshot.of({"A.java": text.replace("A {}", "B {}")})
    assert committed(tmp_path, edited, ".java").text("A.java") == text
