import socket

import pytest

from compileloop_lsp.models.endpoint import PRESETS
from compileloop_lsp.models.servers import connection


@pytest.fixture(autouse=True)
def no_keys_and_no_pauses(monkeypatch):
    for preset in PRESETS.values():
        monkeypatch.delenv(preset.key_variable, raising=False)
    monkeypatch.setattr(connection, "_FIRST_PAUSE", 0.001)


@pytest.fixture
def dead_url():
    """An address that is ours, and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"
