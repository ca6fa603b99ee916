import pytest

from tests.support.python import new_environment


@pytest.fixture(scope="session")
def bare_environment(tmp_path_factory):
    return new_environment(tmp_path_factory.mktemp("bare"))


@pytest.fixture(autouse=True)
def quick_python(bare_environment, monkeypatch):
    """An activated environment without our pytest plugins, which take longer to load than most tests to run."""
    monkeypatch.setenv("VIRTUAL_ENV", str(bare_environment))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
