"""The table stands in for a toolchain, so what the tests at the engine show is true only while the two are alike."""

import inspect

from compileloop_lsp.engine.api import open_project
from tests.support.maven import project
from tests.support.table import Table

NOT_OF_A_TOOLCHAIN = {"opened", "propose"}  # the table is its own proposer too


def shape(function):
    parameters = inspect.signature(function).parameters.values()
    kinds = [each.name if each.kind is each.KEYWORD_ONLY else "positional" for each in parameters]
    return inspect.iscoroutinefunction(function), kinds


def test_each_method_of_the_table_is_called_as_the_toolchains_is(tmp_path):
    real, table = open_project(project(tmp_path)).tools, Table(tmp_path / "library.jar")
    names = {name for name, _ in inspect.getmembers(Table, inspect.isfunction) if not name.startswith("_")}
    names -= NOT_OF_A_TOOLCHAIN
    assert {n: shape(getattr(table, n)) for n in names} == {n: shape(getattr(real, n)) for n in names}
