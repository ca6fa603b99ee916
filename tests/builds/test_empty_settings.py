"""A setting that is empty counts as not set."""

import pytest

from compileloop_lsp import check
from compileloop_lsp.engine.settings import Settings, load_settings
from tests.support.maven import write


@pytest.mark.parametrize("name", Settings.model_fields)
def test_an_empty_value(name):
    assert load_settings(None, {name: ""}) == load_settings(None, {})


@pytest.mark.parametrize("name", ["maven_args", "gradle_args", "pytest_args"])
def test_an_empty_argument_stays_only_as_the_value_of_an_option(name):
    assert getattr(load_settings(None, {name: ["", "-k", "", ""]}), name) == ("-k", "")


def test_a_project_that_needs_the_toolchain_named_is_told_so(tmp_path):
    write(tmp_path, {".compileloop.toml": 'toolchain = ""', "checks/test_it.py": "def test_it(): pass"})
    assert 'toolchain="pytest"' in check(tmp_path).message
