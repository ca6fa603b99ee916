"""A stand-in for a database, and a pytest project of which one test uses it."""

import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager

LOADER = """\
def load(database):
    database.sendall(b"INSERT\\n")
    return database.recv(2)
"""
TEST = """\
import socket

import pytest

from loader import load


@pytest.fixture
def database():
    with socket.create_connection(("127.0.0.1", PORT)) as connection:
        yield connection
        connection.sendall(b"CLEAN-UP\\n")


def test_import(database):
    assert load(database) == b"ok"
"""


class Database:
    def __init__(self) -> None:
        self.heard: list[str] = []
        self.answers = threading.Event()  # while it is clear, an insert takes its time
        self.answers.set()
        self.files: dict[str, str] = {}


@contextmanager
def database() -> Iterator[Database]:
    found = Database()

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            for line in self.rfile:
                found.heard.append(line.decode().strip())
                if line == b"INSERT\n":
                    found.answers.wait()
                    self.wfile.write(b"ok")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        found.files = {"loader.py": LOADER, "test_db.py": TEST.replace("PORT", str(server.server_address[1]))}
        try:
            yield found
        finally:
            found.answers.set()
            server.shutdown()
