import asyncio
from functools import partialmethod

import pytest

from compileloop_lsp.engine import codebase, live, repairs
from compileloop_lsp.engine.affected import worker
from compileloop_lsp.engine.suite import runs
from tests.support.table import Table, User


@pytest.fixture
async def user(tmp_path, monkeypatch):
    jar = tmp_path / "library.jar"
    jar.write_text("")
    table = Table(jar)
    monkeypatch.setattr(codebase, "Toolchain", table.opened)
    monkeypatch.setattr(live, "watch", lambda *arguments, deep: asyncio.Event().wait())
    for module, delay in (
        (live, "TYPING_SECONDS"),
        (live, "SETTLING_SECONDS"),
        (live, "PAUSE_SECONDS"),
        (repairs, "PAUSE_SECONDS"),
    ):
        monkeypatch.setattr(module, delay, 0)
    for delay in ("PAUSE_SECONDS", "IDLE_SECONDS"):
        monkeypatch.setattr(runs, delay, 0)
    monkeypatch.setattr(User, "open", partialmethod(User.open, test_gaps=False))  # a table cannot alter code
    monkeypatch.setattr(worker, "QUESTIONS_APART_SECONDS", 0)
    user = User(tmp_path, table)
    yield user
    await user.live.aclose()


@pytest.fixture(autouse=True)
def no_job_crashes(caplog):
    yield
    assert [record.exc_text for record in caplog.get_records("call") if record.exc_info] == []
