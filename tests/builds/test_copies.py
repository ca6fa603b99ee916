"""Reading a project, and mirroring it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from compileloop_lsp.builds import tree
from compileloop_lsp.builds.git import committed
from compileloop_lsp.builds.maven.poms import caveats, find_projects, is_output, surroundings
from compileloop_lsp.builds.mirror import MirrorPool, slot_of
from compileloop_lsp.builds.tree import Tree
from compileloop_lsp.core.errors import InfrastructureError
from compileloop_lsp.core.snapshot import Snapshot
from compileloop_lsp.engine.discovery import project_of
from compileloop_lsp.engine.settings import Settings
from tests.support.maven import child_pom, contents, dependency, parent_pom, write

needs_links = pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege on Windows")


def read(root):
    return tree.Tree(root, ".java", is_output).read()


def files_in(root):
    return {
        path.relative_to(root).as_posix(): data for path, data in contents(root).items() if data is not None
    }


def test_outputs_and_editor_files_are_left_out_but_a_package_named_target_is_not(tmp_path):
    kept = ["pom.xml", "src/target/A.java", ".mvn/maven.config"]
    write(tmp_path, dict.fromkeys([*kept, "target/A.class", "src/.A.java.swp", "node_modules/x"], ""))
    assert sorted(read(tmp_path).files) == sorted(kept)


def test_node_modules_among_the_resources_are_inputs(tmp_path):
    kept = [
        "src/test/resources/node_modules/a.js",
        "web/src/main/resources/v1/node_modules/b/node_modules/c.js",
    ]
    others = ["src/main/frontend/node_modules/d.js", "src/test/resources/node_modules/.git/HEAD"]
    tree = Tree(write(tmp_path, dict.fromkeys(kept + others, "")), ".java", lambda folder: False)
    assert sorted(tree.read().files) == kept
    assert list(filter(tree.is_input, kept + others)) == kept


def test_projects_are_found_below_the_top_but_modules_and_test_data_are_not(tmp_path):
    poms = {
        "one/pom.xml": parent_pom("core"),
        "one/core/pom.xml": "",
        "one/src/it/pom.xml": "",
        "x/two/pom.xml": "",
    }
    assert find_projects(write(tmp_path, poms)) == [tmp_path / "one", tmp_path / "x" / "two"]


@pytest.mark.parametrize("listed", ["<subprojects><subproject>core</subproject></subprojects>", ""])
def test_the_subprojects_of_maven_4_are_modules(tmp_path, listed):
    top = f"<project><modelVersion>4.1.0</modelVersion><packaging>pom</packaging>{listed}</project>"
    write(tmp_path, {"pom.xml": top, "core/pom.xml": "<project><parent/></project>"})
    assert find_projects(tmp_path) == [tmp_path]
    assert surroundings(tmp_path / "core").outside == ("../pom.xml",)


@pytest.mark.parametrize(
    "folder", ["src/main/resources/archetype-resources", "target/classes/META-INF/maven"]
)
def test_a_pom_among_sources_or_outputs_belongs_to_the_project_around_it(tmp_path, folder):
    write(tmp_path, {"pom.xml": "", f"{folder}/pom.xml": ""})
    for within in (tmp_path, None):
        assert project_of(tmp_path / folder / "pom.xml", within, Settings()) == tmp_path
    assert project_of(tmp_path / folder / "pom.xml", tmp_path / folder, Settings()) == tmp_path / folder


@pytest.mark.parametrize(
    ("path", "counts"),
    [
        *(
            (path, False)
            for path in ("app.log", "logs/a.txt", "out/A.class", "README.md", ".vscode/settings.json")
        ),
        *(
            (path, True)
            for path in ("samples/a.log", "data/big.csv", ".env", "local.properties", "rates.txt")
        ),
        *((path, True) for path in ("src/test/resources/a.log", "GUIDE.md", "out/lib.jar")),
    ],
)
def test_logs_documents_and_ignored_files_count_only_if_the_build_may_read_them(tmp_path, path, counts):
    files = {
        ".gitignore": "*.log\nout/\ndata/\n.env\nlocal.properties\n",
        "src/main/java/A.java": 'log("app.log"); read("data/" + name);',
        "src/test/java/ATest.java": 'list("samples"); read("GUIDE.md");',
    }
    reader = tree.Tree(write(tmp_path, files), ".java", is_output)
    before = reader.read()
    assert reader.is_input(path) is counts
    write(tmp_path, {path: "new"})
    after = reader.read()
    assert after.text(path) == "new"
    assert (after.id != before.id, after.paths_differing_from(before)) == (counts, [path] * counts)


async def test_the_log_and_database_of_a_running_program_do_not_stop_a_build(tmp_path):
    snapshot = read(write(tmp_path, dict.fromkeys(["app.log", "app.db"], "a" * 100_000)))
    write(tmp_path, dict.fromkeys(["app.log", "app.db"], "b"))
    async with MirrorPool(tmp_path).checkout(snapshot) as copy:
        assert files_in(copy) == {"app.log": b"b", "app.db": b"a" * 100_000}


def test_a_project_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tree, "MAX_FILES", 3)
    with pytest.raises(InfrastructureError, match="too much to copy"):
        read(write(tmp_path, dict.fromkeys("abcd", "")))


@pytest.mark.parametrize("path", ["src/data.bin", "pom.xml"])
@pytest.mark.parametrize("change", [Path.unlink, lambda file: file.write_bytes(b"b" * 100_000)])
async def test_a_large_file_that_changes_is_never_copied_under_its_old_identity(tmp_path, path, change):
    os.utime(write(tmp_path, {path: b"a" * 100_000}) / path, (0, 0))
    snapshot = read(tmp_path)
    change(tmp_path / path)
    with pytest.raises(InfrastructureError, match="changed while"):
        async with MirrorPool(tmp_path).checkout(snapshot):
            pass


@needs_links
async def test_links_are_copied_as_files_and_nothing_is_written_through_one(tmp_path):
    outside = write(tmp_path / "outside", {"Shared.java": "mine"})
    root = write(tmp_path / "app", {"src/A.java": "a"})
    for name, target in {
        "shared": outside,
        "loop": root,
        "up": tmp_path,
        "dangling": tmp_path / "none",
    }.items():
        (root / name).symlink_to(target)
    snapshot, pool = read(root), MirrorPool(root)
    assert {path: file.linked for path, file in snapshot.files.items()} == {
        "src/A.java": False,
        "shared/Shared.java": True,
    }

    async with pool.checkout(snapshot) as copy:
        (copy / "shared/Shared.java").write_text("rewritten by the build")
        (copy / "src/A.java").unlink()
        (copy / "src").rmdir()
        (copy / "src").symlink_to(outside)
    async with pool.checkout(snapshot) as copy:
        assert files_in(copy) == {"src/A.java": b"a", "shared/Shared.java": b"mine"}
    assert files_in(outside) == {"Shared.java": b"mine"}


@needs_links
def test_a_file_that_the_project_also_links_to_is_not_editable(tmp_path):
    write(tmp_path, {"a/Shared.java": "", "Own.java": ""})
    (tmp_path / "b").symlink_to(tmp_path / "a")
    assert [path for path, file in read(tmp_path).files.items() if not file.linked] == ["Own.java"]


async def test_a_copy_holds_exactly_its_snapshot_whatever_was_left_in_it(tmp_path):
    pool = MirrorPool(tmp_path)
    async with pool.checkout(Snapshot.of({"same": "1", "edited": "2", "gone/file": "3"})) as copy:
        write(copy, {"target/Old.class": "", "same": "x"})
        (slot_of(copy) / "manifest.json").write_text("{corrupt")
    async with pool.checkout(Snapshot.of({"same": "1", "edited": "two"})) as again:
        assert (again, contents(again)) == (copy, {copy / "same": b"1", copy / "edited": b"two"})


async def test_two_users_of_one_project_get_separate_copies(tmp_path):
    one, other = Snapshot.of({"f": "1"}), Snapshot.of({"f": "2"})
    async with MirrorPool(tmp_path).checkout(one) as first, MirrorPool(tmp_path).checkout(other) as second:
        assert (files_in(first), files_in(second)) == ({"f": b"1"}, {"f": b"2"})


async def test_a_build_can_read_git_but_not_change_the_users_repository(tmp_path):
    def git(folder, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return subprocess.run(
            ["git", *identity, *arguments], cwd=folder, check=True, capture_output=True
        ).stdout

    root = write(tmp_path / "sub", {"A.java": "committed"})
    for arguments in (["init"], ["add", "."], ["commit", "-m", "first"]):
        git(tmp_path, *arguments)
    snapshot, before = read(write(root, {"A.java": "edited"})), contents(tmp_path)

    async with MirrorPool(root).checkout(snapshot) as copy:
        assert git(copy, "rev-parse", "HEAD") == git(root, "rev-parse", "HEAD")
        git(copy, "commit", "-am", "by the build")
    assert committed(root, snapshot, ".java").text("A.java") == "committed"
    assert contents(tmp_path) == before


def test_a_module_that_is_opened_alone_says_what_its_build_leaves_out(tmp_path):
    poms = {"core": "", "app": dependency("demo", "core", "1"), "other": ""}
    write(
        tmp_path, {"pom.xml": parent_pom(*poms), **{f"{n}/pom.xml": child_pom(n, d) for n, d in poms.items()}}
    )
    assert [caveats(tmp_path / name) for name in ("core", "app", "other", "")] == [
        ("built alone, without its dependents app",),
        ("core came from the local repository, not from source",),
        (),
        (),
    ]
