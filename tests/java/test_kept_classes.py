"""Classes from the cache. A change of layout makes the JVM start afresh, as a new process would."""

import json
import random
from base64 import b64encode
from dataclasses import replace
from zipfile import ZipFile

import pytest

from compileloop_lsp.core.layout import Layout
from compileloop_lsp.core.snapshot import Snapshot
from tests.java.support import module

pytestmark = pytest.mark.asyncio(loop_scope="session")

# For each file the texts that it may have. None deletes it.
TEXTS = {
    "main/A.java": [
        "class A { static final int N = 1; int f() { return 1; } }",
        "class A { static final int N = 1; int f() { return 2; } class In {} }",
        "class A { static final int N = 2; int f() { return 1; } }",
        "class A { static final int N = 1; long f() { return 1; } }",
    ],
    "main/B.java": [
        "class B { static final int M = A.N + 1; long g() { return new A().f(); } }",
        "class B { static final int M = 7; java.util.List raw; }",
        "class B { static final int M = A.N; int g() { return new A().f(); } }",
    ],
    "main/Integer.java": [None, "class Integer {}"],
    "test/T.java": ["class T { int m = B.M; Integer i; }", "class T { int m = B.M }", None],
}
FIRST = Snapshot.of({path: texts[0] for path, texts in TEXTS.items() if texts[0]})


def layout_named(name, **main):
    return Layout((module(name, options=("--release", "17", "-Xlint:rawtypes"), **main),))


async def afresh(compiler, snapshot, layout):
    await compiler.compile(Snapshot({}), layout_named("nothing"))
    compiled = await compiler.bytecode(snapshot, layout)
    await compiler.compile(Snapshot({}), layout_named("nothing"))  # by then it is stored
    return compiled


@pytest.fixture
def kept_file(tmp_path, monkeypatch):
    monkeypatch.setattr("compileloop_lsp.languages.jvm.kept_classes.cache_folder", lambda: tmp_path)

    def only_one():
        (file,) = (tmp_path / "classes").iterdir()
        return file

    return only_one


async def test_after_any_edits_they_give_what_a_whole_compilation_gives(compiler, kept_file):
    chance, files = random.Random(3), {path: texts[0] for path, texts in TEXTS.items()}
    never_kept = layout_named("random", excludes=("none",))
    for _ in range(20):
        for path in chance.sample(sorted(TEXTS), chance.choice([1, 2])):
            files[path] = chance.choice(TEXTS[path])
        snapshot = Snapshot.of({path: text for path, text in files.items() if text})
        kept = await afresh(compiler, snapshot, layout_named("random"))
        whole = await afresh(compiler, replace(snapshot, altered=True), never_kept)
        assert kept.problems == whole.problems
        assert kept.classes == whole.classes or any(problem.is_error for problem in whole.problems)
    assert kept_file(), "and none for the altered code"


async def test_only_what_has_changed_is_compiled_until_a_jar_changes(compiler, tmp_path, kept_file):
    ZipFile(jar := tmp_path / "library.jar", "w").close()
    layout = layout_named("marked", class_path=(str(jar),))
    real = (await afresh(compiler, FIRST, layout)).classes["marked/test"]
    stored = json.loads(kept_file().read_text())
    stored["sets"]["marked/test"]["units"][0]["classes"]["T"] = b64encode(b"mark").decode()
    kept_file().write_text(json.dumps(stored, separators=(",", ":")))
    edited = FIRST.with_texts({"main/A.java": TEXTS["main/A.java"][0].replace("return 1", "return 3")})
    assert (await afresh(compiler, edited, layout)).classes["marked/test"] == {"T": b"mark"}
    with ZipFile(jar, "w") as archive:
        archive.writestr("new", "")
    assert (await afresh(compiler, edited, replace(layout))).classes["marked/test"] == real


async def test_a_damaged_file_is_as_good_as_none(compiler, kept_file):
    layout = layout_named("damaged")
    whole = await afresh(compiler, FIRST, layout)
    text = (file := kept_file()).read_text()
    for damaged in (text[: len(text) // 2], text.replace("AAAA", "\0\0\0\0"), "[]"):
        file.write_text(damaged)
        assert await afresh(compiler, FIRST, layout) == whole
