import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=200, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def compileloop_home(tmp_path_factory):
    """One private home for the whole run, so that the Java helpers are compiled once."""
    base = tmp_path_factory.getbasetemp()
    home = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "home"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COMPILELOOP_HOME", str(home))
        yield home
