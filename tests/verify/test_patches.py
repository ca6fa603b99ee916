"""Patches and commits become exactly the files that Git would make of them."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compileloop_lsp.builds.git import as_of, commit_named
from compileloop_lsp.builds.tree import Tree
from compileloop_lsp.core.diff import git_diff
from compileloop_lsp.core.errors import DiffError
from compileloop_lsp.core.outside_patch import apply_patch
from compileloop_lsp.core.patch import Patch
from compileloop_lsp.core.snapshot import Snapshot
from tests.support.maven import write

LONG = "".join(f"line {number}\n" for number in range(20))


def git(root, *arguments):
    settings = ("-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "core.autocrlf=false")
    return subprocess.run(["git", *settings, *arguments], cwd=root, check=True, capture_output=True).stdout


def commit(root):
    for arguments in (("init", "-q"), ("add", "-A"), ("commit", "-qm", "A change")):
        git(root, *arguments)
    return root


def read(root):
    return Tree(root, ".java", lambda folder: False).read()


def contents(snapshot):
    return {path: (file.read(), file.executable) for path, file in snapshot.files.items()}


def creating(path):
    return f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+text\n".encode()


@pytest.mark.parametrize("folder", ["", "sub folder/"])
def test_all_that_git_writes_is_applied_byte_for_byte(tmp_path, folder):
    root = tmp_path / folder
    old = {"moved": LONG, "edited é": LONG.upper(), "gone": "x\n", "crlf": "a\r\nb\r\n", "latin": b"\xe9\n"}
    commit(write(tmp_path, {folder + path: text for path, text in {**old, "run": "r", "void": ""}.items()}))
    before = read(root)
    for path in ("moved", "edited é", "gone", "void"):
        (root / path).unlink()
    (root / "run").chmod(0o755)
    new = {
        "a/b c": LONG,
        "é": LONG.upper() + "more",
        "crlf": "a\r\nc\r\n",
        "latin": b"\xe8\n",
        ".mvn/x": "y\r\n",
    }
    write(root, new)
    commit(tmp_path)
    write(tmp_path, {f"{folder}empty": "", f"{folder}crlf": "a\nc\n"})
    commit(tmp_path)

    for command in (("diff", "-M", "HEAD~2"), ("format-patch", "--stdout", "-M", "HEAD~2")):
        after, _ = apply_patch(before, git(root, *command), folder)
        assert (contents(after), after.altered) == (contents(read(root)), True)


TEXTS = st.lists(st.sampled_from(["a\n", "b\r\n", "\n", "-- x\n", "é", " \n"]), min_size=1).map("".join)


@given(TEXTS, TEXTS)
def test_our_own_patches_apply(old, new):
    before = Snapshot.of({"file": old})
    if patch := Patch.from_texts(before, {"file": new}):
        assert apply_patch(before, git_diff(patch, before))[0].text("file") == new


@pytest.mark.parametrize(
    ("patch", "reason"),
    [
        (creating("../outside"), "leave the project"),
        (creating("a/../../outside"), "leave the project"),
        (creating("/outside"), "absolute"),
        (creating("a\\..\\b"), "not valid"),
        (creating(".git/config"), "Git's own"),
        (creating("sub/.GIT/hooks/x"), "Git's own"),
        (creating("file"), "exists"),
        (creating("FILE/below"), "exists"),
        (b"diff --git a/l b/l\nnew file mode 120000\n" + creating("l"), "symbolic links"),
        (b"diff --git a/file b/file\nBinary files a/file and b/file differ\n", "binary"),
        (creating("new") + b"+beyond the count\n", "more lines"),
        (b"--- a/file\n+++ b/file\n@@ -1 +1 @@\n-other\n+new\n", "does not match"),
        (b"--- a/none\n+++ b/none\n@@ -1 +1 @@\n-old\n+new\n", "no such file"),
        (b"Here is the patch", "line 1"),
        (b"", "empty"),
    ],
)
def test_a_patch_that_is_unsafe_or_does_not_fit_is_refused(patch, reason):
    with pytest.raises(DiffError, match=reason):
        apply_patch(Snapshot.of({"file": "old\n"}), patch)


def test_a_commit_is_read_with_the_ignored_files_of_today(tmp_path):
    old = {".gitignore": "local.properties\n", "changed": "old\n", "gone": "gone\n"}
    root = write(tmp_path / "project", old)
    commit(write(tmp_path, {"beside": "beside"}))
    (root / "gone").unlink()
    write(root, {"changed": "new\n", "untracked": "new", "local.properties": "mine"})

    then = as_of(root, read(root), commit_named(root, "HEAD"), lambda path: True)

    assert {path: then.text(path) for path in then.files} == {**old, "local.properties": "mine"}
    assert commit_named(root, "--all") is None


@pytest.mark.parametrize(
    "options",
    [
        ("-c", "diff.mnemonicPrefix=true", "diff"),
        ("diff", "--no-prefix"),
        ("diff", "--src-prefix=old/", "--dst-prefix=new/"),
    ],
)
def test_gits_prefixes_are_never_taken_for_folders(tmp_path, options):
    commit(write(tmp_path, {"a/b c": LONG, "i/moved é": LONG.upper(), "b/gone": "x\n", "void": ""}))
    before = read(tmp_path)
    for path in ("i/moved é", "b/gone", "void"):
        (tmp_path / path).unlink()
    write(tmp_path, {"a/b c": "new\n", "w/moved é": LONG.upper() + "more\n", "b/new": "n\n", "e m/pty": ""})
    git(tmp_path, "add", "-A")
    after, _ = apply_patch(before, git(tmp_path, *options, "-M", "--cached"))
    assert contents(after) == contents(read(tmp_path))


TWO_FOLDERS = b"""\
diff -ruN old/p/file new/p/file
--- old/p/file\t2027-01-01 10:00:00.000000000 +0000
+++ new/p/file\t2027-01-01 10:00:01.000000000 +0000
@@ -1 +1 @@
-old
+new
--- old/came\t1970-01-01 00:00:00.000000000 +0000
+++ new/came\t2027-01-01 10:00:01.000000000 +0000
@@ -0,0 +1 @@
+came
--- old/gone\t2027-01-01 10:00:00.000000000 +0000
+++ new/gone\t1969-12-31 19:00:00.000000000 -0500
@@ -1 +0,0 @@
-gone
"""


def test_a_diff_of_two_folders_creates_and_deletes():
    after, _ = apply_patch(Snapshot.of({"p/file": "old\n", "gone": "gone\n"}), TWO_FOLDERS)
    assert after.id == Snapshot.of({"p/file": "new\n", "came": "came\n"}).id


CHANGE = "--- a/file\n+++ b/file\n@@ -1 +1 @@\n-old\n+new\n"


@pytest.mark.parametrize(("in_patch", "in_file"), [("\r\n", "\n"), ("\n", "\r\n")])
def test_a_file_keeps_its_line_endings_if_the_patch_has_others_throughout(in_patch, in_file):
    after, _ = apply_patch(Snapshot.of({"file": f"old{in_file}"}), CHANGE.replace("\n", in_patch).encode())
    assert after.text("file") == f"new{in_file}"


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        (CHANGE.encode("utf-16"), "UTF-16"),
        (b"\x1b[1m" + CHANGE.encode(), "--no-color"),
        (CHANGE.replace("\n", "\r").encode(), "carriage return"),
        (CHANGE.replace("-old", "-\uff4fld").encode(), "only looks like"),
        (b"Only in new: test_new.py\n" + CHANGE.encode(), "diff -ruN"),
        (creating("x").replace(b"b/x", b"new/tests/test_new.py"), "only a prefix"),
    ],
)
def test_a_patch_that_cannot_be_read_for_sure_names_the_cause(patch, cause):
    with pytest.raises(DiffError, match=cause):
        apply_patch(Snapshot.of({"file": "old\n"}), patch)


def test_spaces_after_a_header_or_the_last_hunk_do_no_harm():
    patch = f"diff --git a/file b/file \nindex 1..2 100644 \n{CHANGE}   \n".encode()
    assert apply_patch(Snapshot.of({"file": "old\n"}), patch)[0].text("file") == "new\n"
