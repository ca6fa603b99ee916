"""The engine's tests run on a stand-in for `Toolchain`, and are worth only as much as the two are alike."""

import inspect

from compileloop_lsp.engine.toolchain import Toolchain
from tests.support.table import Table


def methods(kind):
    return {name: found for name, found in vars(kind).items() if inspect.isfunction(found) and name[0] != "_"}


def test_the_table_is_called_as_a_toolchain_is():
    real, table = methods(Toolchain), methods(Table)
    shared = real.keys() & table.keys()
    assert {"check", "compile", "describe"} <= shared
    for name in shared:
        real_one, stand_in = inspect.unwrap(real[name]), table[name]
        assert inspect.iscoroutinefunction(stand_in) == inspect.iscoroutinefunction(real_one), name
        assert list(inspect.signature(stand_in).parameters) == list(inspect.signature(real_one).parameters)
