import os

import pytest
from hypothesis import settings

from compileloop_lsp.engine.settings import user_file
from compileloop_lsp.system.folders import make_private, write_atomically

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=200, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def compileloop_home(tmp_path_factory):
    """One private home for the whole run, so that the Java helpers are compiled once."""
    base = tmp_path_factory.getbasetemp()
    home = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "home"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COMPILELOOP_HOME", str(home))
        # To look for gaps starts workers after each verdict, so only the tests of gaps switch it on.
        write_atomically(make_private(user_file().parent) / user_file().name, b"test_gaps = false\n")
        yield home


@pytest.fixture(autouse=True)
def no_proposer_crashes(caplog):
    """The repair goes on after one, so nothing else may show it."""
    yield
    logged = caplog.get_records("call")
    assert [record.exc_text for record in logged if record.name == "compileloop_lsp.loop.turn"] == []
