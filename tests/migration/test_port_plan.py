"""The plan of a port: names, order, size, libraries and resources."""

from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from compileloop_lsp.core.calls import Recording, Replay
from compileloop_lsp.core.errors import InfrastructureError, SettingsError
from compileloop_lsp.core.layout import Layout, Module, SourceSet, TestSetup
from compileloop_lsp.core.outcome import Repair, RepairStatus
from compileloop_lsp.core.report import Observed, Outcome, Report, TestId, TestStatus
from compileloop_lsp.core.snapshot import File, Snapshot
from compileloop_lsp.languages.jvm.runner.finder import JavaTestFinder
from compileloop_lsp.languages.jvm.syntax.language import Java
from compileloop_lsp.migration.python import names
from compileloop_lsp.migration.python.account import notes_on
from compileloop_lsp.migration.python.output import check_output, write_output
from compileloop_lsp.migration.python.plan import plan_of
from compileloop_lsp.migration.python.port import Port
from compileloop_lsp.migration.python.scaffold import scaffold_of
from compileloop_lsp.migration.python.work import Work

SETUP = TestSetup(
    resource_roots=("src/test/resources", "src/main/resources"), main_resource_roots=("src/main/resources",)
)
LAYOUT = Layout((Module("m", "", SourceSet(("src/main/java",)), SourceSet(("src/test/java",)), (), SETUP),))


def project(files=None, **classes):
    """Each class by its name, with its body."""
    texts = {
        f"src/{'test' if 'Test' in name else 'main'}/java/shop/{name}.java": f"package shop; class {name} {{{body}}}"
        for name, body in classes.items()
    }
    return Snapshot.of(texts | (files or {}))


def plan(snapshot, **options):
    return plan_of(snapshot, LAYOUT, "my-shop", Java(), JavaTestFinder(), **options)


def titles(snapshot, **options):
    return [part.title for part in plan(snapshot, **options).parts]


def test_a_test_comes_with_the_last_class_that_it_needs_and_a_circle_stays_together():
    snapshot = project(
        Price="/* Not a Cart. */",
        Cart="Price p; Order o;",
        Order="Cart c;",
        Unused="Order o;",
        PriceTest="@Test void a() { new Price(); }",
        CartTest="@Test void a() { new Cart(); } @Test void b() {}",
    )

    assert titles(snapshot) == [
        "Price, with 1 test of PriceTest",
        "Order, Cart, with 2 tests of CartTest",
        "Unused",
    ]
    assert plan(snapshot).untested == ("src/main/java/shop/Unused.java",)


def test_a_large_circle_and_a_large_class_of_tests_take_several_stages():
    filler = "int a = 1 + 2 + 3 + 4 + 5 + 6 + 7 + 8 + 9;" * 5
    tests = "".join(f"@Test void t{n}() {{ new A(); {filler} }}" for n in range(4))

    parts = plan(project(A=f"B b; {filler}", B=f"A a; {filler}", ATest=tests), largest=220).parts

    assert [(len(p.sources), len(p.twins), len(p.open_circle)) for p in parts[:2]] == [(1, 0, 2), (1, 0, 0)]
    assert [twin.function for part in parts[2:] for twin in part.twins] == [f"test_t{n}" for n in range(4)]
    assert len(parts) > 3


def test_the_default_names():
    made = plan(
        project(
            Price="int totalDue() {} int totalDue(int a) {} boolean is() {} public String toString() {}"
            " private void hidden() {} static class Builder {} private class Own {}",
            PriceTest="@Test void addsTax() { new Price(); } @Test void testAddsTax() {}"
            " @Nested class WhenFree { @Test void isZero() {} }",
        )
    )

    price, builder = made.classes
    assert (price.java, price.file, builder.java, builder.name) == (
        "shop.Price",
        "shop/price.py",
        "shop.Price$Builder",
        "Price.Builder",
    )
    assert price.methods == {"totalDue": "total_due", "is": "is_", "toString": "__str__"}
    assert [twin.python for twin in made.parts[0].twins] == [
        f"tests/test_price.py::{name}"
        for name in ("test_adds_tax", "test_adds_tax_2", "test_when_free_is_zero")
    ]


@pytest.mark.parametrize(
    ("packages", "modules"),
    [
        (["com.acme.shop", "com.acme.shop.tax"], ["shop.a", "shop.tax.b"]),
        (["org.acme.json"], ["acme_json.a"]),
        (["com.acme", "com.other"], ["acme.a", "other.b"]),
        (["shop", "shop.a"], ["shop.a_2", "shop.a.b"]),
        (["shop.lambda", "shop"], ["shop.lambda_.a", "shop.b"]),
        ([""], ["my_shop.a"]),
    ],
)
def test_modules_get_names_that_python_can_import(packages, modules):
    assert [
        *names.module_names(dict(zip(["A.java", "B.java"], packages, strict=False)), "my-shop").values()
    ] == modules


def test_files_of_tests_never_share_a_name():
    files = names.test_files(["a/XTest.java", "b/TestX.java", "ImportsTest.java"], ["TestData.java"])

    assert sorted(files.values()) == [
        f"tests/{name}.py" for name in ("data_helper", "test_imports_2", "test_x_a", "test_x_b")
    ]


def test_a_library_without_a_counterpart_is_named():
    imports = "javax.swing.JFrame", "java.util.List", "org.yaml.snakeyaml.Yaml", "com.rare.tool.deep.Thing"
    source = "package shop;" + "".join(f"import {name};" for name in imports) + "class Till {}"
    snapshot = project({"src/main/java/shop/Till.java": source}, TillTest="@Test void a() { new Till(); }")

    rare, swing, yaml = notes_on(plan(snapshot))

    assert rare.startswith("com.rare.tool has no known counterpart") and "Till" in rare
    assert swing.startswith("javax.swing has no") and "PyYAML" in yaml
    assert 'dependencies = ["PyYAML"]' in scaffold_of(plan(snapshot), snapshot).text("pyproject.toml")


def test_resources_and_the_licence_are_carried_over_and_nothing_else():
    others = ("src/test/resources/in/a.txt", "src/main/resources/b.txt", "LICENSE.md", "pom.xml", ".env")
    snapshot = project(dict.fromkeys(others, "x"), A="", ATest="@Test void a() { new A(); }")

    assert sorted(scaffold_of(plan(snapshot), snapshot).files) == [
        "LICENSE.md",
        "pyproject.toml",
        "shop/__init__.py",
        "shop/resources/b.txt",
        "tests/__init__.py",
        "tests/resources/in/a.txt",
        "tests/test_imports.py",
    ]


def test_a_linked_resource_is_carried_over_as_one_that_no_model_may_read():
    resource = "src/main/resources/b.txt"
    snapshot = project({resource: "x"}, A="", ATest="@Test void a() { new A(); }")
    snapshot.files[resource] = replace(snapshot.files[resource], linked=True)

    carried = scaffold_of(plan(snapshot), snapshot).files["shop/resources/b.txt"]

    assert (carried.read(), carried.linked) == (b"x", True)


@pytest.mark.parametrize("path", ["src/main/java/shop/A.java", "src/test/java/shop/ATest.java"])
def test_a_linked_source_is_not_ported_since_no_model_may_read_it(path):
    snapshot = project(A="", ATest="@Test void a() { new A(); }")
    stored = plan(snapshot)
    snapshot.files[path] = replace(snapshot.files[path], linked=True)

    with pytest.raises(InfrastructureError, match=path):
        plan(snapshot)
    with pytest.raises(InfrastructureError, match=path):
        Work(stored, Report(snapshot, Outcome.PASSED, layout=LAYOUT), Recording(), None, None, ())


async def test_the_files_that_the_tests_open_keep_their_bytes(tmp_path):
    data = {
        "in/latin.csv": b"caf\xe9\r\n",
        "in/marked.txt": b"\xef\xbb\xbfa",
        "in/wide.txt": "a".encode("utf-16"),
    }
    java = project(A="", ATest="@Test void a() { new A(); }")
    java.files.update({path: File.of(content) for path, content in data.items()})
    passed = {TestId("m", "shop.ATest", "a"): TestStatus.PASSED}
    observed, tested = Observed(read=frozenset(data)), []

    async def build(snapshot, title):
        tested.append(snapshot)
        return Report(snapshot, Outcome.PASSED, tests=passed, layout=LAYOUT, observed=observed)

    tools = SimpleNamespace(
        describe=AsyncMock(return_value=LAYOUT),
        record=AsyncMock(return_value=Recording()),
        replay=AsyncMock(return_value=Replay()),
        pursue=AsyncMock(return_value=Repair(RepairStatus.NOT_FIXED, "")),
        build=build,
        has_writer=True,
    )
    port = Port(tmp_path, java, tmp_path / "new", None, tools, tools, tools, lambda event: None)
    stages = await port.plan()
    text = port.start(stages)
    for stage in stages.stages:
        if patch := (await port.run(stage, text, stages)).patch:
            text = patch.apply(text)
    await port.conclude(stages, text, None)

    assert {path: (tmp_path / "new" / path).read_bytes() for path in data} == data
    assert all(each.files[path].read() == data[path] for each in tested for path in data)


def test_the_output_is_a_new_folder_outside_the_project(tmp_path):
    (java := tmp_path / "java").mkdir()
    (tmp_path / "file").touch()
    for folder, why in (
        (None, "new folder"),
        (java, "never overwritten"),
        (java / "port", "never written"),
        (tmp_path / "file" / "port", "not a folder"),
    ):
        with pytest.raises(SettingsError, match=why):
            check_output(folder, java)


def test_a_folder_that_has_appeared_meanwhile_is_left_alone(tmp_path):
    (tmp_path / "port").mkdir()

    with pytest.raises(InfrastructureError):
        write_output(tmp_path / "port", Snapshot.of({"shop/a.py": ""}))

    assert list(tmp_path.rglob("*")) == [tmp_path / "port"]
